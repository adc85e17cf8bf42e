package typed

import "testing"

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
