package ui

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A summary describes a state in a few figures.
type summary struct {
	Type             string
	Version          int
	Revision, Oldest uint64
	// Size is that of the newest snapshot and all that follows it, which is what opening the state reads.
	Size      uint64
	LastWrite time.Time
	Retention time.Duration
	Warnings  []string
}

func summarize(l *timeline.Log) *summary {
	c, snapshot := &l.Image.Cursor, l.Image.Snapshot
	s := &summary{
		Type: render.Name(c.Catalog.Latest().ID), Version: c.Catalog.Latest().Version,
		Revision: l.Head(), Oldest: l.Oldest(), LastWrite: l.LastWrite(), Retention: c.Retention,
		Size: uint64(snapshot.Size) + c.Totals.Bytes - snapshot.Totals.Bytes + c.Since.Bytes,
	}
	if !inFlight(l) {
		s.Warnings = l.Warnings()
	}
	return s
}

// inFlight reports whether the log ends with calls whose outcomes are about to come. With
// contended writers it mostly does, and nothing is wrong.
func inFlight(l *timeline.Log) bool { return l.Unreported() > 0 && !l.Blocked() }

type statesView struct {
	Total, Matching int
	Rows            []stateRow
	// Next is the URL of the next page, if there is one.
	Next string
}

type stateRow struct {
	Name, Link string
	// Either State or Problem is set.
	State   *summary
	Problem string
}

// parallelLoads is how many states of a page are read at once.
const parallelLoads = 8

// showStates reads only the states that are on the page.
func (s *server) showStates(ctx context.Context, p *page) error {
	names, err := s.listing.list(ctx, s.store)
	if err != nil {
		return storeError{err}
	}
	v, search := &statesView{Total: len(names)}, p.Query.Get("q")
	wanted := strings.ToLower(strings.TrimSpace(search))
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(strings.ToLower(name), wanted) })
	v.Matching = len(names)
	after := parseName(p.Query.Get("after"))
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after })
	if len(names) > pageSize {
		names = names[:pageSize]
		v.Next = link("./", "q", search, "after", render.Name(names[pageSize-1]))
	}

	v.Rows = make([]stateRow, len(names))
	var loads sync.WaitGroup
	slots := make(chan struct{}, parallelLoads)
	for i, name := range names {
		slots <- struct{}{}
		loads.Go(func() {
			defer func() { <-slots }()
			state, err := s.listing.summary(ctx, s.store, name)
			v.Rows[i] = stateRow{Name: render.Name(name), Link: link("value", "name", render.Name(name)), State: state}
			if err != nil {
				v.Rows[i].Problem = render.Printable(err.Error())
			}
		})
	}
	loads.Wait()
	p.States = v
	return nil
}

// A long list of names is used again for a while, so that searching it does not load the store.
const (
	longList     = 1000
	longListLife = 10 * time.Second
)

// A listing spares the store from being read again for every refresh of the list of states.
type listing struct {
	mu     sync.Mutex
	names  []string
	listed time.Time
	byName map[string]knownSummary
}

func (c *listing) list(ctx context.Context, store segment.Store) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.names) < longList || time.Since(c.listed) > longListLife {
		names, err := store.List(ctx)
		if err != nil {
			return nil, err
		}
		c.names, c.listed = names, time.Now()
	}
	return slices.Clone(c.names), nil
}

type knownSummary struct {
	*summary
	tail segment.Position
	// expires covers a state that has been replaced by another with the same tail.
	expires time.Time
}

// summary loads a state only if it has been written to since it was last loaded.
func (c *listing) summary(ctx context.Context, store segment.Store, name string) (*summary, error) {
	seg, err := find(ctx, store, name)
	if err != nil {
		return nil, err
	}
	defer seg.Close()
	tail, err := seg.Tail(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	known := c.byName[name]
	c.mu.Unlock()
	if known.tail == tail && time.Now().Before(known.expires) {
		return known.summary, nil
	}

	l, err := timeline.Open(ctx, seg)
	if err != nil {
		return nil, err
	}
	if inFlight(l) {
		return summarize(l), nil // It is not kept, since time alone may bring a warning.
	}
	known = knownSummary{summarize(l), tail, time.Now().Add(maxIdle)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byName[name] = known
	return known.summary, nil
}
