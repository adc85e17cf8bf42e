package wire

import "fmt"

// maxYields bounds an iterator. An endless one would otherwise keep writers from the
// state until it had taken all the memory.
const maxYields = 1 << 24

var errEndless = fmt.Errorf("syncgen: a read's iterator yielded over %d values; it is run to its end during the read, so pass it a limit", maxYields)

// CopySeq runs a read's iterator to its end, while the read still has the state, and
// returns an iterator over copies of what it yielded. Each pass yields new copies.
func CopySeq[Seq ~func(func(V) bool), V any](seq Seq, copyOf func(V) V) Seq {
	if seq == nil {
		return nil
	}
	var values []V
	for v := range seq {
		if len(values) == maxYields {
			panic(errEndless)
		}
		values = append(values, copyOf(v))
	}
	return func(yield func(V) bool) {
		for _, v := range values {
			if !yield(copyOf(v)) {
				return
			}
		}
	}
}

// CopySeq2 is [CopySeq] for an iterator over pairs.
func CopySeq2[Seq ~func(func(K, V) bool), K, V any](seq Seq, copyOf func(K, V) (K, V)) Seq {
	if seq == nil {
		return nil
	}
	var (
		keys   []K
		values []V
	)
	for k, v := range seq {
		if len(keys) == maxYields {
			panic(errEndless)
		}
		k, v = copyOf(k, v)
		keys, values = append(keys, k), append(values, v)
	}
	return func(yield func(K, V) bool) {
		for i := range keys {
			if !yield(copyOf(keys[i], values[i])) {
				return
			}
		}
	}
}
