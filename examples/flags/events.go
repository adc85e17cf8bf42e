package main

import (
	"fmt"
	"net/http"
	"time"
)

// An event is a flag that was set or deleted or, after an operator's edit, all of them.
type event struct {
	Time  time.Time         `json:"time"`
	Actor string            `json:"actor,omitzero"`
	Flag  string            `json:"flag,omitzero"`
	Rule  string            `json:"rule,omitzero"`
	All   map[string]string `json:"all,omitzero"`
}

// stream sends the changes after the client's last event, or else from now on.
func stream(w http.ResponseWriter, flags *SharedFlags, r *http.Request) error {
	if err := catchUp(r.Context(), flags, r); err != nil {
		return err
	}
	last := r.Header.Get("Last-Event-ID")
	after, err := parseRevision(last, flags.Revision())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if last == "" {
		// An id with no data is not an event, but the client keeps it. Without one, a
		// client that is cut off before the first change would start anew, and miss
		// what happens until it is back.
		fmt.Fprintf(w, "id: %d\n\n", after)
	}
	flush := http.NewResponseController(w).Flush
	_ = flush() // a client that has left ends the context
	for change, err := range flags.Changes(r.Context(), after) {
		if err != nil {
			fmt.Fprintf(w, "event: error\ndata: %q\n\n", err)
			break
		}
		e := event{Time: change.Time, Actor: change.Actor}
		switch u := change.Update.(type) {
		case FlagsSetUpdate:
			e.Flag, e.Rule = u.Flag, fmt.Sprint(u.Rule)
		case FlagsDeleteUpdate:
			e.Flag = u.Flag
		case nil:
			e.All = ruleTexts(*change.State)
		}
		fmt.Fprintf(w, "id: %d\ndata: ", change.Revision)
		_ = writeJSON(w, e)
		fmt.Fprintln(w)
		_ = flush()
	}
	return nil
}
