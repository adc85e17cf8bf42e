package wire

import (
	"reflect"
	"sync"
)

// A ruleSet holds the rules of one state, ready for use. They never change.
type ruleSet struct {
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

	// copier returns a rule set with the same rules and home, whose plans only copy.
	copier func() *ruleSet
	plans  sync.Map // from a reflect.Type to its *plan
}

// A scope gives the cases of some interfaces.
type scope map[reflect.Type][]CaseOf

type field struct {
	of   reflect.Type
	name string
}

func newRuleSet(home string, rules []Rule) *ruleSet {
	b := &ruleSet{
		home: home, rules: rules,
		cases: scope{}, callCases: scope{}, fieldCases: map[field]scope{}, omitted: map[field]trait{},
		rebuilds: map[reflect.Type]func(reflect.Value){}, conversions: map[reflect.Type]*conversion{},
		maps: map[[2]reflect.Type]mapCode{},
	}
	b.copier = sync.OnceValue(func() *ruleSet {
		if b.copying {
			return b
		}
		return newCopyingRuleSet(home, rules)
	})
	for _, rule := range rules {
		rule.addTo(b)
	}
	return b
}

func (b *ruleSet) plan(t reflect.Type) *plan {
	return cached(&b.plans, t, func() *plan { return newPlan(b, t, nil) })
}

var ruleSets, plans sync.Map // from the type of a Home, and from that of a planKey

type planKey[Home, T any] struct{}

func planFor[Home, T any]() *plan {
	return cached(&plans, reflect.TypeFor[planKey[Home, T]](), func() *plan {
		if calls, ok := any(*new(Home)).(interface{ ruleSet() *ruleSet }); ok {
			return newPlan(calls.ruleSet(), reflect.TypeFor[T](), calls.ruleSet().callCases)
		}
		return ruleSetOf(reflect.TypeFor[Home]()).plan(reflect.TypeFor[T]())
	})
}

func ruleSetOf(home reflect.Type) *ruleSet {
	return cached(&ruleSets, home, func() *ruleSet {
		if codec, ok := reflect.Zero(home).Interface().(interface{ StorageRules() []Rule }); ok {
			return newRuleSet(home.PkgPath(), codec.StorageRules())
		}
		return newRuleSet(home.PkgPath(), nil)
	})
}

func cached[K comparable, V any](m *sync.Map, key K, compute func() V) V {
	v, ok := m.Load(key)
	if !ok {
		v, _ = m.LoadOrStore(key, compute())
	}
	return v.(V)
}

// A ruleRegistry holds the rule sets that have been registered.
type ruleRegistry struct {
	mu      sync.RWMutex
	byState map[reflect.Type]*ruleSet
	rules   []Rule // of them all
	copying *ruleSet
}

var registry = ruleRegistry{byState: map[reflect.Type]*ruleSet{}, copying: newCopyingRuleSet("", nil)}

func newCopyingRuleSet(home string, rules []Rule) *ruleSet {
	b := newRuleSet(home, rules)
	b.copying = true
	return b
}

func (s *ruleRegistry) add(state reflect.Type, b *ruleSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byState[state] == nil {
		s.byState[state], s.rules = b, append(s.rules, b.rules...)
		s.copying = newCopyingRuleSet("", s.rules)
	}
}

// near returns the rule set of t if that is a state, and otherwise one for its package.
func (s *ruleRegistry) near(t reflect.Type) *ruleSet {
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
	return newRuleSet(t.PkgPath(), rules)
}

// copyPlan returns a plan that can copy any value of type t.
func (s *ruleRegistry) copyPlan(t reflect.Type) *plan {
	s.mu.RLock()
	b := s.copying
	s.mu.RUnlock()
	return b.plan(t)
}
