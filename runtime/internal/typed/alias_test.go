package typed

import (
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/wire"
)

type keyed struct {
	N    int
	seen map[*node]bool
}

func TestUndoReachesTheKeysOfADerivedMap(t *testing.T) {
	key := &node{}
	f := open(t, keyed{seen: map[*node]bool{key: true}})
	must(f.try(func(*keyed) { key.N++ }, in("seen")))
	if f.Undo(&f.undo, f.state) && key.N != 0 {
		t.Error("Undo claims to be exact, and has left a write behind a key")
	}
}

// The footprint and the call each parse the time, and so each get a zone of their own.
func TestKeyThatDiffersEachTimeItIsComputed(t *testing.T) {
	key := func() time.Time { return must(time.Parse(time.RFC3339, "2026-01-02T03:04:05+05:30")) }
	f := open(t, plain{ByTime: map[time.Time]int{}})
	_, err := f.try(func(s *plain) { s.ByTime[key()]++ }, in("ByTime", wire.Key(key())))
	wantError(t, err, "ByTime", "call UTC")
	if f.Undo(&f.undo, f.state); len(f.s.ByTime) > 0 {
		t.Errorf("Undo has left %v", f.s.ByTime)
	}
}
