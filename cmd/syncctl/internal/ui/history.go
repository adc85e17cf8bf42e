package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

// These are how many calls and changes of one entry are listed, and how many changes of a diff.
const (
	maxPerEntry = 12
	maxPerDiff  = 500
)

type historyView struct {
	Entries []entry
	// Older is the revision that the next page ends with, or 0 if there is none.
	Older uint64
}

// An entry is a [timeline.Entry] as text, so that it holds on to no large value.
type entry struct {
	Before, First, Last uint64
	Time                time.Time
	Actor               string
	Calls               []call
	Changes             []change
	// These count what is not listed. Uncounted says that there may be yet more changes.
	MoreCalls, MoreChanges int
	Uncounted              bool
	// Event describes what is not a call, and Note why the changes are not known.
	Event, Note     string
	Gap, Unreported bool
}

type call struct{ Name, Args string }

// A change has no Old if the part was added, and no New if it was removed.
type change struct{ Path, Old, New string }

// showHistory is also blame, if the URL has a path.
func showHistory(ctx context.Context, p *page, w *watch) error {
	path, err := p.path()
	if err != nil {
		return err
	}
	through, err := p.moment("through")
	if err != nil {
		return err
	}
	var entries []entry
	if through.IsNow() {
		entries, err = latestEntries(ctx, w, path)
	} else {
		p.Status = still
		entries, err = entriesAt(ctx, w.log, path, through)
	}
	if err != nil {
		return err
	}
	p.History = &historyView{Entries: slices.Clone(entries[:min(len(entries), pageSize)])}
	if len(entries) > pageSize {
		p.History.Older = entries[pageSize].Last
	}
	return nil
}

func latestEntries(ctx context.Context, w *watch, path render.Path) ([]entry, error) {
	f, err := w.feed(path)
	if err != nil {
		return nil, err
	}
	return f.latest(ctx)
}

// entriesAt returns the last entries through a moment: a page of them, and one more.
func entriesAt(ctx context.Context, l *timeline.Log, path render.Path, m timeline.Moment) ([]entry, error) {
	through, err := l.Revision(ctx, m)
	if err != nil || through <= l.Start() {
		return nil, err
	}
	found, err := l.Latest(ctx, timeline.Query{After: l.Start(), Through: through, Path: path, Changes: true}, pageSize+1)
	return describeEntries(found), err
}

func describeEntries(entries []timeline.Entry) (described []entry) {
	for _, e := range entries {
		described = append(described, describeEntry(e))
	}
	return described
}

func describeEntry(e timeline.Entry) entry {
	d := entry{
		Before: max(e.First, 1) - 1, First: e.First, Last: e.Last, Time: e.Time,
		MoreCalls: max(len(e.Calls)-maxPerEntry, 0), MoreChanges: max(len(e.Changes)-maxPerEntry, 0),
		Uncounted: e.More != nil, Gap: e.Kind == timeline.Gap, Unreported: errors.Is(e.Unknown, timeline.ErrUnreported),
	}
	var actors []string
	for _, c := range e.Calls[:len(e.Calls)-d.MoreCalls] {
		if actor := render.Name(c.Actor); c.Actor != "" && !slices.Contains(actors, actor) {
			actors = append(actors, actor)
		}
		if e.Kind == timeline.Transaction {
			d.Calls = append(d.Calls, describeCall(c))
		}
	}
	d.Actor = strings.Join(actors, ", ")
	for _, c := range e.Changes[:len(e.Changes)-d.MoreChanges] {
		d.Changes = append(d.Changes, describeChange(c))
	}
	switch {
	case d.Gap:
		d.Event = "Compacted before it could be read"
	case e.Kind == timeline.Migration:
		d.Event = fmt.Sprint("Migrated to version ", e.To)
	case d.Unreported:
		d.Note = "The outcome is not yet recorded."
	case e.Unknown != nil:
		d.Note = "This was logged in an old format, without its changes."
	case len(e.Changes) == 0:
		d.Note = "Nothing changed."
	}
	return d
}

func describeCall(c timeline.Call) call {
	switch {
	case c.Name == "":
		return call{Name: "Rewrite"}
	case len(c.Args) > maxShown:
		return call{render.Name(c.Name), "(" + cli.Size(len(c.Args)) + ")"}
	}
	return call{render.Name(c.Name), render.Shorten(render.ArgsText(render.Line, c.Params, c.Args), maxLine)}
}

func describeChange(d render.Difference) change {
	return change{d.Path.String(), shorten(d.Old), shorten(d.New)}
}

type diffView struct {
	From, To uint64
	Changes  []change
	// Cut says that there are more changes.
	Cut bool
}

// showDiff compares, unless told otherwise, the oldest state that the log keeps with the latest.
func showDiff(ctx context.Context, p *page, w *watch) error {
	path, pathErr := p.path()
	from, fromErr := p.moment("from")
	to, toErr := p.moment("to")
	if err := cmp.Or(pathErr, fromErr, toErr); err != nil {
		return err
	}
	if !from.Given {
		from = timeline.AtRevision(w.log.Oldest())
	}
	old, err := w.at(ctx, from)
	if err != nil {
		return err
	}
	now, err := w.at(ctx, to)
	if err != nil {
		return err
	}
	differences, err := timeline.Diff(old, now, path)
	if err != nil {
		return err
	}
	v := &diffView{From: old.Revision, To: now.Revision}
	for d := range differences {
		if len(v.Changes) == maxPerDiff {
			v.Cut = true
			break
		}
		v.Changes = append(v.Changes, describeChange(d))
	}
	p.Diff, p.Status = v, still
	return nil
}
