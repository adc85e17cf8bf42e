package wire

import (
	"reflect"
	"sync"
)

// A book holds the rules of one state, ready for use. They never change.
type book struct {
	home  string // the package whose private fields are stored directly
	rules []Rule
	// copying says that the plans will only copy. They then take any struct apart,
	// and keep what cannot be copied, such as a function, as it is.
	copying bool

	cases, callCases scope
	fieldCases       map[field]scope
	omitted          map[field]trait
	rebuilds         map[reflect.Type]func(reflect.Value)
	conversions      map[reflect.Type]*conversion
	maps             map[[2]reflect.Type]mapCode // by the types of the key and the value

	// copier returns a book with the same rules and home, whose plans only copy.
	copier func() *book
	plans  sync.Map // from a reflect.Type to its *plan
}

// A scope gives the cases of some interfaces.
type scope map[reflect.Type][]CaseOf

type field struct {
	of   reflect.Type
	name string
}

func newBook(home string, rules []Rule) *book {
	b := &book{
		home: home, rules: rules,
		cases: scope{}, callCases: scope{}, fieldCases: map[field]scope{}, omitted: map[field]trait{},
		rebuilds: map[reflect.Type]func(reflect.Value){}, conversions: map[reflect.Type]*conversion{},
		maps: map[[2]reflect.Type]mapCode{},
	}
	b.copier = sync.OnceValue(func() *book {
		if b.copying {
			return b
		}
		return newCopyingBook(home, rules)
	})
	for _, rule := range rules {
		rule.addTo(b)
	}
	return b
}

func (b *book) plan(t reflect.Type) *plan {
	return cached(&b.plans, t, func() *plan { return newPlan(b, t, nil) })
}

var books, plans sync.Map // from the type of a Home, and from that of a planKey

type planKey[Home, T any] struct{}

func planFor[Home, T any]() *plan {
	return cached(&plans, reflect.TypeFor[planKey[Home, T]](), func() *plan {
		if calls, ok := any(*new(Home)).(interface{ book() *book }); ok {
			return newPlan(calls.book(), reflect.TypeFor[T](), calls.book().callCases)
		}
		return bookOf(reflect.TypeFor[Home]()).plan(reflect.TypeFor[T]())
	})
}

func bookOf(home reflect.Type) *book {
	return cached(&books, home, func() *book {
		if codec, ok := reflect.Zero(home).Interface().(interface{ StorageRules() []Rule }); ok {
			return newBook(home.PkgPath(), codec.StorageRules())
		}
		return newBook(home.PkgPath(), nil)
	})
}

func cached[K comparable, V any](m *sync.Map, key K, compute func() V) V {
	v, ok := m.Load(key)
	if !ok {
		v, _ = m.LoadOrStore(key, compute())
	}
	return v.(V)
}

// A shelf holds the books that have been registered.
type shelf struct {
	mu      sync.RWMutex
	byState map[reflect.Type]*book
	rules   []Rule // of them all
	copying *book
}

var registry = shelf{byState: map[reflect.Type]*book{}, copying: newCopyingBook("", nil)}

func newCopyingBook(home string, rules []Rule) *book {
	b := newBook(home, rules)
	b.copying = true
	return b
}

func (s *shelf) add(state reflect.Type, b *book) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byState[state] == nil {
		s.byState[state], s.rules = b, append(s.rules, b.rules...)
		s.copying = newCopyingBook("", s.rules)
	}
}

// near returns the book of t if that is a state, and otherwise one for its package.
func (s *shelf) near(t reflect.Type) *book {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if b := s.byState[t]; b != nil {
		return b
	}
	for t.Name() == "" && hasElem(t) {
		t = t.Elem()
	}
	var rules []Rule
	for _, b := range s.byState {
		if b.home == t.PkgPath() {
			rules = append(rules, b.rules...)
		}
	}
	return newBook(t.PkgPath(), rules)
}

// copyPlan returns a plan that can copy any value of type t.
func (s *shelf) copyPlan(t reflect.Type) *plan {
	s.mu.RLock()
	b := s.copying
	s.mu.RUnlock()
	return b.plan(t)
}
