package coord

import (
	"context"
	"slices"
	"sync"
	"testing"
)

// A referee is told of every hold as it begins, and checks it against the others.
type referee struct {
	t *testing.T

	mu   sync.Mutex
	keys map[string][]tenure
}

type tenure struct {
	ctx    context.Context
	holder string
	token  uint64
}

// begin asks the contexts of paused holders too, for what they would find on waking.
func (r *referee) begin(key string, limit int, now tenure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.ctx.Err() != nil {
		return
	}
	if live := r.liveLocked(key); len(live) >= limit {
		r.t.Errorf("two live holders: %s got %s with token %d, while %s has it with token %d", now.holder, key, now.token, live[0].holder, live[0].token)
	}
	// The holders of a semaphore may begin in any order, but never share a token.
	for _, before := range r.keys[key] {
		if before.token == now.token || limit == 1 && before.token > now.token {
			r.t.Errorf("a token fell: %s got %s with token %d, after %s with %d", now.holder, key, now.token, before.holder, before.token)
			break
		}
	}
	r.keys[key] = append(r.keys[key], now)
}

func (r *referee) live(key string) []tenure {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.liveLocked(key)
}

func (r *referee) liveLocked(key string) []tenure {
	return slices.DeleteFunc(slices.Clone(r.keys[key]), func(t tenure) bool { return t.ctx.Err() != nil })
}

// count returns how many holds of a key there have been.
func (r *referee) count(key string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.keys[key])
}
