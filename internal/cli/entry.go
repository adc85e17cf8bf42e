package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// PrintEntry prints a line for each call of an entry, and its changes if they are wanted.
func (s *Shell) PrintEntry(e timeline.Entry) error {
	switch {
	case e.Kind == timeline.Gap && s.JSON:
		s.Printf(`{"compacted":{"from":%d,"through":%d}}`+"\n", e.First, e.Last)
	case e.Kind == timeline.Gap:
		s.Printf("# Revisions %d to %d were compacted before they could be read.\n", e.First, e.Last)
	}
	printCall := s.printCallText
	if s.JSON {
		printCall = s.printCallJSON
	}
	for _, call := range e.Calls {
		if err := printCall(&e, call); err != nil {
			return fmt.Errorf("%w: revision %d, a call of %q, does not match its schema: %w", segment.ErrCorrupt, call.Revision, call.Name, err)
		}
	}
	return nil
}

func (s *Shell) printCallJSON(e *timeline.Entry, call timeline.Call) (err error) {
	s.Printf(`{"revision":%d,"time":%q`, call.Revision, render.Time(e.Time))
	if call.Actor != "" {
		s.Printf(`,"actor":%s`, render.JSONString(call.Actor))
	}
	if errors.Is(e.Unknown, timeline.ErrUnreported) {
		s.Printf(`,"unreported":true`)
	}
	switch {
	case e.Kind == timeline.Migration:
		s.Printf(`,"migrated":{"from":%d,"to":%d}`, e.From, e.To)
	case call.Name == "":
		s.Printf(`,"rewrite":true`)
	default:
		s.Printf(`,"update":%s,"args":`, render.JSONString(call.Name))
		err = render.Args(s.Out, s.JSONStyle, call.Params, call.Args)
	}
	if s.changes && call.Revision == e.Last && e.Unknown == nil {
		s.Printf(`,"changes_from":%d,"changes":[`, e.First)
		separator := ""
		for d := range e.AllChanges {
			s.write(separator, s.differenceJSON(d))
			separator = ","
		}
		s.Printf("]")
	}
	s.Printf("}\n")
	return err
}

func (s *Shell) printCallText(e *timeline.Entry, call timeline.Call) (err error) {
	// The time is rounded up, so that as a moment it comes after the call.
	s.Printf("%d  %s  ", call.Revision, e.Time.Add(time.Millisecond-1).Format("2006-01-02T15:04:05.000Z"))
	switch {
	case e.Kind == timeline.Migration && e.From == 0:
		s.Printf("Migrated to version %d.", e.To)
	case e.Kind == timeline.Migration:
		s.Printf("Migrated from version %d to %d.", e.From, e.To)
	case call.Name == "":
		s.Printf("(rewrite)")
	default:
		s.Printf("%s", render.Name(call.Name))
		err = render.Args(s.Out, render.Line, call.Params, call.Args)
	}
	if call.Actor != "" {
		s.Printf("  by %s", render.Name(call.Actor))
	}
	switch {
	case errors.Is(e.Unknown, timeline.ErrUnreported):
		s.Printf("  (outcome not yet recorded)")
	case !s.changes:
	case e.Unknown != nil:
		s.Printf("  (its changes were not recorded)")
	case call.Revision == e.Last:
		s.printChanges(e)
	}
	s.Printf("\n")
	return err
}

// printChanges keeps the usual case, one change by one call, on that call's line, for grep.
func (s *Shell) printChanges(e *timeline.Entry) {
	separator := "\n    "
	if e.First < e.Last && len(e.Changes) > 0 {
		s.Printf("%s# Revisions %d to %d together:", separator, e.First, e.Last)
	} else if len(e.Changes) == 1 {
		separator = "  "
	}
	for d := range e.AllChanges {
		s.write(separator, d.Path.String(), ": ")
		s.printSide(d.Old)
		s.write(" -> ")
		s.printSide(d.New)
	}
}

// printSide prints an old or a new value, with any error in place of the rest.
func (s *Shell) printSide(v *render.Value) {
	if v == nil {
		s.write("(none)")
	} else if err := v.Print(s.Out, render.Line); err != nil {
		s.Printf("<%s>", render.Printable(err.Error()))
	}
}
