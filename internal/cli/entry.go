package cli

import (
	"bufio"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/render"
)

// An Entry is one line of a state's log.
type Entry struct {
	Revision uint64
	Time     time.Time
	Actor    string
	// Update is empty for a rewrite of the whole state.
	Update string
	// Params is nil if their types are unknown.
	Params []render.Type
	Args   []byte
	// Unreported marks a call whose outcome the log does not hold yet.
	Unreported bool
}

// Print prints the line. It fails if the arguments do not fit their types.
func (e Entry) Print(w *bufio.Writer, style render.Style) (err error) {
	if style == render.Line {
		return e.printText(w)
	}
	fmt.Fprintf(w, `{"revision":%d,"time":%q`, e.Revision, render.Time(e.Time))
	if e.Actor != "" {
		fmt.Fprintf(w, `,"actor":%s`, render.JSONString(e.Actor))
	}
	if e.Unreported {
		fmt.Fprint(w, `,"unreported":true`)
	}
	if e.Update == "" {
		fmt.Fprint(w, `,"rewrite":true`)
	} else {
		fmt.Fprintf(w, `,"update":%s,"args":`, render.JSONString(e.Update))
		err = render.Args(w, style, e.Params, e.Args)
	}
	fmt.Fprintln(w, "}")
	return err
}

func (e Entry) printText(w *bufio.Writer) (err error) {
	fmt.Fprintf(w, "%d  %s  ", e.Revision, e.Time.UTC().Format("2006-01-02T15:04:05.000Z"))
	if e.Update == "" {
		fmt.Fprint(w, "(the whole state was rewritten)")
	} else {
		fmt.Fprint(w, render.Name(e.Update))
		err = render.Args(w, render.Line, e.Params, e.Args)
	}
	if e.Actor != "" {
		fmt.Fprint(w, "  by ", render.Name(e.Actor))
	}
	if e.Unreported {
		fmt.Fprint(w, "  (outcome not yet recorded)")
	}
	fmt.Fprintln(w)
	return err
}

// PrintGap says that the revisions from first through last are no longer in the log.
func PrintGap(w *bufio.Writer, style render.Style, first, last uint64) {
	if style == render.Line {
		fmt.Fprintf(w, "# Revisions %d to %d were compacted before they could be read.\n", first, last)
	} else {
		fmt.Fprintf(w, `{"compacted":{"from":%d,"through":%d}}`+"\n", first, last)
	}
}
