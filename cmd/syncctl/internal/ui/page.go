package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// pageSize is how many states, parts or calls a view lists at once.
const pageSize = 50

// A page is what the templates are given.
type page struct {
	View, Store string
	Query       url.Values
	Status      status
	// State is set if the view is of a state, and that could be read.
	State *summary

	// One of these is set.
	States  *statesView
	Value   *valueView
	History *historyView
	Diff    *diffView
	Schemas []schemaView
	Health  *healthView
	Failure *failure
}

// A status tells the script whether to fetch the page again.
type status string

const (
	live    status = "live"
	failing status = "failing"
	still   status = "still"
)

// Link returns the URL of a view of the page's state, given the names and values of other parameters.
func (p *page) Link(view string, pairs ...string) string {
	return link(view, append(pairs, "name", p.Query.Get("name"))...)
}

// link returns the URL of a view. It leaves out the parameters that are empty.
func link(view string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return view + "?" + query.Encode()
}

// parseName undoes [render.Name]. Names travel in that form, since a browser would alter a
// line break or a byte that is not UTF-8.
func parseName(text string) string {
	if name, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return name
	}
	return text
}

func (p *page) path() (render.Path, error) { return render.ParsePath(p.Query.Get("path")) }

// moment reads a parameter, which stands for now if it is empty.
func (p *page) moment(name string) (m timeline.Moment, err error) {
	text := p.Query.Get(name)
	if text == "" {
		return m, nil
	}
	if err := m.Set(text); err != nil {
		return m, fmt.Errorf("%s is not a moment: %w", render.Name(text), err)
	}
	return m, nil
}

// A failure says why a view cannot be shown, and what to do about it.
type failure struct {
	Title, Cause, Advice string
	// Absent says that the path may have had a value once.
	Absent bool
	code   int
}

// A storeError is a failure to read, as opposed to a request that makes no sense.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func (p *page) fail(err error) {
	f := &failure{Cause: render.Printable(err.Error())}
	p.Failure, p.Status = f, still
	switch {
	case errors.Is(err, segment.ErrNotFound), errors.Is(err, segment.ErrGone):
		f.code, f.Title, p.Status = http.StatusNotFound, "There is no such state", failing
		f.Advice = "It may have been deleted, or its program may not have opened it yet. It will appear here once it exists."
	case errors.Is(err, timeline.ErrAbsent):
		f.code, f.Title, f.Absent = http.StatusNotFound, "Nothing is at this path", true
		f.Advice = "If it has been removed, its blame shows when and by whom."
		if p.View == "value" && p.Query.Get("at") == "" {
			p.Status = live
		}
	case errors.Is(err, journal.ErrCompacted):
		f.code, f.Title = http.StatusGone, "The log no longer goes back that far"
		f.Advice = "Choose a later moment, or import a savepoint from that time under another name."
	case errors.Is(err, segment.ErrCorrupt):
		f.code, f.Title = http.StatusInternalServerError, "This state is damaged"
		f.Advice = "'syncctl export -salvage' saves what comes before a break in the log, and 'syncctl import' restores a savepoint."
	case errors.Is(err, journal.ErrNewer):
		f.code, f.Title = http.StatusInternalServerError, "A newer release has written this state"
		f.Advice = "Install that release's syncctl."
	case errors.As(err, new(storeError)):
		f.code, f.Title, p.Status = http.StatusBadGateway, "The store cannot be read", failing
		f.Advice = "Check that it is up, and that this user may read it. This page keeps trying."
	case errors.Is(err, context.DeadlineExceeded):
		f.code, f.Title = http.StatusGatewayTimeout, "This is taking too long"
		f.Advice = "Check that the store is up, and reload the page. The commands of syncctl have no time limit."
	case errors.Is(err, journal.ErrInside), errors.Is(err, timeline.ErrLegacy), errors.Is(err, timeline.ErrUnreported):
		f.code, f.Title = http.StatusNotFound, "The log has no state for that moment"
		f.Advice = "Choose another revision from the history."
	default:
		f.code, f.Title = http.StatusBadRequest, "That cannot be shown"
		f.Advice = `A path looks like Jobs[3].Owner or Hosts["example.com"]. A moment is ` + timeline.MomentHelp + "."
	}
}
