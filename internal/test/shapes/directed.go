package shapes

import (
	"bytes"
	"container/list"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
	"unique"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/syncgen/syncgen/internal/test/shapes/foreign"
)

// A rule has the default cases.
//
//syncgen:dropped never
type rule interface{ allows(user string) bool }

type (
	is   string
	not  struct{ Rule rule }
	some []rule
	// hook is no case, since a function is not data.
	hook func(string) bool
)

func (r is) allows(user string) bool   { return string(r) == user }
func (r *not) allows(user string) bool { return !r.Rule.allows(user) }
func (r some) allows(string) bool      { return len(r) > 0 }
func (r hook) allows(user string) bool { return r(user) }

// A colour is stored as its digits, and a shade as its colour.
type (
	colour uint8
	shade  struct{ colour colour }
)

//syncgen:encode
func colourName(c colour) (string, error) { return strconv.Itoa(int(c)), nil }

//syncgen:decode
func parseColour(s string) (colour, error) {
	n, err := strconv.ParseUint(s, 10, 8)
	return colour(n), err
}

//syncgen:encode
func shadeColours(s shade) ([1]colour, error) { return [1]colour{s.colour}, nil }

//syncgen:decode
func newShade(c [1]colour) (shade, error) { return shade{c[0]}, nil }

//syncgen:encode
func listItems(l *list.List) (items []string, _ error) {
	for e := l.Front(); e != nil; e = e.Next() {
		items = append(items, e.Value.(string))
	}
	return items, nil
}

//syncgen:decode
func newList(items []string) (*list.List, error) {
	l := list.New()
	for _, item := range items {
		l.PushBack(item)
	}
	return l, nil
}

//syncgen:encode
func stackItems[T any](s foreign.Stack[T]) ([]T, error) { return s.Items(), nil }

//syncgen:decode
func newStack[E any](items []E) (foreign.Stack[E], error) { return foreign.NewStack(items), nil }

type account struct {
	sync.Mutex
	Balance int
}

// directed has a field of every kind that a directive or a built-in rule stores.
//
//syncgen:state
type directed struct {
	mu       sync.RWMutex
	shards   [2]*sync.Mutex
	Accounts map[string]*account
	Ledger   []account
	Gauge    foreign.Gauge

	Rule  rule
	Rules map[string]rule
	Any   any
	Extra extra
	ByAny map[[1]any]bool

	Colours []colour
	ByShade map[shade]colour
	Queue   *list.List
	Stack   foreign.Stack[rule]

	Zone    *time.Location
	Link    url.URL
	Buffer  bytes.Buffer
	Builder *strings.Builder
	Handles map[unique.Handle[string]]unique.Handle[point]
	Message *structpb.Value
}

type extra struct {
	//syncgen:oneof Spot=point time.Time
	Values []any
}

// A crate is a second generic state, beside [box].
//
//syncgen:state
type crate[T any] struct{ One T }
