package runtime

import (
	"testing"
	"testing/fstest"

	"github.com/syncgen/syncgen/runtime/verify"
)

func TestCodeOfMutators(t *testing.T) {
	s := Schema[struct{}]{
		Source:   &verify.Source{Files: fstest.MapFS{}, Mutators: map[string][]uint32{"Stale": {1}}},
		Mutators: []Mutator[struct{}]{{ID: "A", Code: "a"}, {ID: "B", Code: "b"}, {ID: "Random"}, {ID: "Stale", Code: "a"}},
	}
	codes := s.code()
	if a, b := codes[0], codes[1]; !a.verified || a.hash == 0 || a.hash == b.hash {
		t.Errorf("replayable mutators got %v and %v", a, b)
	}
	if codes[2] != (mutatorCode{verified: true}) || codes[3] != (mutatorCode{}) {
		t.Errorf("the others got %v", codes[2:])
	}
	s.Source = nil
	if got := s.code()[3]; got != codes[0] {
		t.Errorf("with no source got %v, want %v", got, codes[0])
	}
}

func TestCodeCoversModules(t *testing.T) {
	hash := func(version string) uint64 {
		return codeHash("a", []string{"lib"}, map[string]string{"lib": version})
	}
	if hash("v1") == hash("v2") || hash("v1") == 0 || hash("") != 0 {
		t.Errorf("got %x and %x, and %x for an unknown version", hash("v1"), hash("v2"), hash(""))
	}
}
