package wire

import (
	"errors"
	"iter"
	"testing"
)

func TestEndlessIteratorPanics(t *testing.T) {
	type none struct{}
	for name, read := range map[string]func(){
		"values": func() {
			CopySeq(iter.Seq[none](func(yield func(none) bool) {
				for yield(none{}) {
				}
			}), func(v none) none { return v })
		},
		"pairs": func() {
			CopySeq2(iter.Seq2[none, none](func(yield func(none, none) bool) {
				for yield(none{}, none{}) {
				}
			}), func(k, v none) (none, none) { return k, v })
		},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, errEndless) {
					t.Errorf("it ended with %v", err)
				}
			}()
			read()
		})
	}
}
