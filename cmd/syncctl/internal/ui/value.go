package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/timeline"
)

const (
	// branchSize is how many parts an open branch shows. The rest are on the branch's own page.
	branchSize = 20
	// sideCalls is how many of the latest calls stand beside the tree.
	sideCalls = 7
	// These are the largest stored values that are shown in a closed branch's row, and on a page of their own.
	maxPreview = 1 << 10
	maxText    = 1 << 20
	// A change is marked for this long.
	markedFor = 10 * time.Second
)

type valueView struct {
	Revision uint64
	// Behind says why the value is not the latest, if it was meant to be.
	Behind string
	Crumbs []crumb
	// Root is the part that the URL names. Text is its whole value, if it has no parts.
	Root node
	Text string
	// Calls are the latest ones, if the view is live.
	Calls []entry
}

type crumb struct{ Label, Link string }

// A node is a row of the tree.
type node struct {
	Path, Label, Type, Link, Blame string
	// Text is the value or the start of it, and Kind says how to colour that.
	Text, Kind string
	// Count describes the size of a map or list.
	Count string
	// Changed differs whenever the part has changed, and Marked says that it just has.
	Changed string
	Marked  bool

	Branch, Open bool
	Children     []node
	// Left counts the parts that follow the children, and More leads to them.
	Left int
	More string
}

func showValue(ctx context.Context, p *page, w *watch) error {
	path, err := p.path()
	if err != nil {
		return err
	}
	at, err := p.moment("at")
	if err != nil {
		return err
	}
	state, err := w.at(ctx, at)
	if err != nil {
		return err
	}
	root, err := state.Outline(path)
	if err != nil {
		return err
	}

	v, t := &valueView{Revision: state.Revision}, tree{page: p}
	if at.IsNow() {
		f := w.feeds[""] // The state has just come from it.
		v.Calls, t.marks = slices.Clone(f.recent[:min(len(f.recent), sideCalls)]), f.marks
	} else {
		p.Status, t.at = still, fmt.Sprint(state.Revision) // Links stay at this revision, though "-10m" moves on.
	}
	switch {
	case state.Behind != nil:
		v.Behind = state.Behind.Error()
	case at.IsNow() && w.log.Blocked():
		v.Behind = "the outcome of the later calls is not yet recorded"
	}
	for i := range len(root.Path) + 1 {
		v.Crumbs = append(v.Crumbs, crumb{label(root.Path[:i]), t.link(root.Path[:i])})
	}
	v.Root = t.node(root)
	if v.Root.Branch {
		err = t.open(&v.Root, root, true)
	} else if value := root.Value(maxText); value != nil {
		v.Text = value.Text(render.Indented)
	}
	if err == nil {
		p.Value = v
	}
	return err
}

// A tree makes the nodes of one page.
type tree struct {
	page  *page
	at    string
	marks map[string]time.Time
}

func (t tree) link(path render.Path, pairs ...string) string {
	return t.page.Link("value", append(pairs, "path", path.String(), "at", t.at)...)
}

func (t tree) node(o *timeline.Outline) node {
	path := o.Path.String()
	n := node{
		Path: path, Label: label(o.Path), Type: render.Printable(o.Type.String()), Branch: o.Len > 0,
		Link: t.link(o.Path), Blame: t.page.Link("history", "path", path, "through", t.at),
		Kind: o.Type.Shape.Kind.String(),
	}
	limit := maxPreview
	switch {
	case !n.Branch:
		limit, n.Text = maxShown, "(large)"
	case o.Type.Shape.Kind == schema.Map:
		n.Count = count(o.Len, "entry", "entries")
	case o.Type.Shape.Kind != schema.Struct:
		n.Count = count(o.Len, "element", "elements")
	}
	if value := o.Value(limit); value != nil {
		n.Text = shorten(value)
	}
	// The text covers what the marks do not: an element that has moved, or a part of what was replaced.
	n.Changed = fmt.Sprint(t.marks[path].UnixNano(), n.Count, n.Text)
	n.Marked = time.Since(t.marks[path]) < markedFor
	return n
}

// open gives a node its children. The search and the paging of the URL are for the root,
// whose own fields are open at first.
func (t tree) open(n *node, o *timeline.Outline, isRoot bool) error {
	query := t.page.Query
	after, search, size := "", "", branchSize
	if isRoot {
		after, search, size = query.Get("after"), query.Get("q"), pageSize
	}
	parts, left, err := o.Parts(after, strings.TrimSpace(search), size)
	if err != nil {
		return err
	}
	n.Open, n.Left = true, left
	if left > 0 {
		last := parts[len(parts)-1].Path
		n.More = t.link(o.Path, "q", search, "after", last[len(last)-1])
	}
	for _, part := range parts {
		child := t.node(part)
		atFirst := isRoot && o.Type.Shape.Kind == schema.Struct && !slices.Contains(query["shut"], child.Path)
		if child.Branch && (atFirst || slices.Contains(query["open"], child.Path)) {
			if err := t.open(&child, part, false); err != nil {
				return err
			}
		}
		n.Children = append(n.Children, child)
	}
	return nil
}

// label returns the last step of a path, without its punctuation.
func label(path render.Path) string {
	if len(path) == 0 {
		return "State"
	}
	step := path[len(path)-1]
	if step[0] == '.' {
		return step[1:]
	}
	return step[1 : len(step)-1]
}
