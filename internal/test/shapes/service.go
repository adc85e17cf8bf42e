package shapes

import (
	"container/list"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

// A service has mutators that make values which must be settled, and fields that
// are not stored.
//
//syncgen:state
type service struct {
	mu       sync.Mutex
	Accounts map[string]*account
	Rules    map[string]rule
	Log      []any
	Times    map[string]time.Time
	ByTime   map[time.Time]bool
	ByAny    map[any]int
	Pattern  *regexp.Regexp
	Extra    extra
	Recent   recent

	limit int //syncgen:local

	//syncgen:derived
	richest *account
}

type recent struct {
	Order *list.List
	//syncgen:derived
	at map[string]*list.Element
}

//syncgen:rebuild
func (r *recent) index() {
	r.at = map[string]*list.Element{}
	if r.Order != nil {
		for e := r.Order.Front(); e != nil; e = e.Next() {
			r.at[e.Value.(string)] = e
		}
	}
}

//syncgen:rebuild
func (s *service) rank() {
	s.richest = s.Accounts["ann"]
}

var errOverLimit = errors.New("over the limit")

//syncgen:update
func (s *service) pay(n int) error {
	s.mu.Lock()
	if s.richest == nil {
		s.Accounts["ann"] = new(account)
		s.rank()
	}
	s.richest.Balance += 100 / n
	s.mu.Unlock()
	if n > s.limit {
		return errOverLimit
	}
	return nil
}

//syncgen:read
func (s *service) share(n int) int {
	s.mu.Lock()
	share := s.richest.Balance / n
	s.mu.Unlock()
	return share
}

//syncgen:read
func (s *service) snapshot() *service {
	return &service{Accounts: s.Accounts, limit: s.limit, richest: s.richest}
}

//syncgen:update
func (s *service) setRule(name string, r rule) { s.Rules[name] = &not{r} }

//syncgen:update
func (s *service) setHook(name string) { s.Rules[name] = some{newHook()} }

// newHook hides from the generator that the rule is none of the cases.
func newHook() rule { return hook(nil) }

//syncgen:update
func (s *service) note(v any) { s.Log = append(s.Log, v) }

//syncgen:update
func (s *service) addExtra(v any) { s.Extra.Values = append(s.Extra.Values, v) }

//syncgen:update
func (s *service) extend(at runtime.Stamp, name string) { s.Times[name] = at.Time.Add(time.Hour) }

//syncgen:update
func (s *service) localize(name string) {
	s.Times[name] = s.Times[name].In(time.FixedZone("IST", 19800))
}

//syncgen:update
func (s *service) mark(name string) { s.ByTime[s.Times[name].In(time.FixedZone("IST", 19800))] = true }

//syncgen:update
func (s *service) count(key any) { s.ByAny[key]++ }

//syncgen:update
func (s *service) match(pattern string) { s.Pattern = regexp.MustCompilePOSIX(pattern) }

//syncgen:update
func (s *service) touch(key string) {
	if e := s.Recent.at[key]; e != nil {
		s.Recent.Order.MoveToBack(e)
	} else {
		s.Recent.at[key] = s.Recent.Order.PushBack(key)
	}
}
