package patch

import (
	"bytes"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
)

// entries are those of a map or a struct. They stay in their encoding, which is in the
// order of the keys, until something reaches one of them.
type entries struct {
	// Entry i of the encoding is stored[starts[i]:starts[i+1]], or lasts to the end.
	stored []byte
	starts []int
	// reached overrides the encoding. It has nil for a stored entry that has been removed.
	reached map[string]*Value
	count   int
	// byValue has the keys under what [canonical] makes of them, if their type needs that.
	byValue map[string]string
}

// indexMap returns the parts of a well-formed map.
func indexMap(data []byte) *parts {
	r := cbor.NewReader(data)
	starts := make([]int, r.Map())
	var previous []byte
	for i := range starts {
		starts[i] = len(data) - len(r.Rest())
		key := r.Raw()
		if bytes.Compare(previous, key) >= 0 { // Keys that are out of order cannot be searched.
			return readValue(new(r.FromStart()), 1).parts
		}
		previous = key
		r.Raw()
	}
	return &parts{major: cbor.Map, entries: entries{stored: data, starts: starts, reached: map[string]*Value{}, count: len(starts)}}
}

// search returns the index that a key has, or would have, in the encoding.
func (e *entries) search(key []byte) (i int, found bool) {
	// No encoding begins with another, so the length of a stored key need not be known.
	return slices.BinarySearchFunc(e.starts, key, func(start int, key []byte) int {
		return bytes.Compare(e.stored[start:min(start+len(key), len(e.stored))], key)
	})
}

// span returns the stored entries from index i up to j.
func (e *entries) span(i, j int) []byte {
	switch {
	case i == j:
		return nil
	case j == len(e.starts):
		return e.stored[e.starts[i]:]
	}
	return e.stored[e.starts[i]:e.starts[j]]
}

// keys yields the encoded keys in no order. Each is valid until the next.
func (e *entries) keys(yield func([]byte) bool) {
	for _, start := range e.starts {
		r := cbor.NewReader(e.stored[start:])
		key := r.Raw()
		if _, isReached := e.reached[string(key)]; !isReached && !yield(key) {
			return
		}
	}
	var key []byte
	for text, v := range e.reached {
		key = append(key[:0], text...)
		if v != nil && !yield(key) {
			return
		}
	}
}

// spelling returns the encoding that a step's key has in the map, or else its own.
func (e *entries) spelling(s Step) []byte {
	t := s.From.Key
	if t == nil || !hasSpellings(t) {
		return s.Data
	}
	if e.byValue == nil {
		e.byValue = make(map[string]string, e.count)
		for key := range e.keys {
			e.byValue[s.id(key)] = string(key)
		}
	}
	if key, ok := e.byValue[s.id(s.Data)]; ok {
		return []byte(key)
	}
	return s.Data
}

// get returns the value that a step leads to, or nil.
func (e *entries) get(s Step) *Value {
	key := e.spelling(s)
	v, isReached := e.reached[string(key)]
	if isReached {
		return v
	}
	if i, found := e.search(key); found {
		v = &Value{raw: e.span(i, i+1)[len(key):]}
		e.reached[string(key)] = v
	}
	return v
}

// add adds an entry that get has not found.
func (e *entries) add(s Step, raw []byte) *Value {
	v := &Value{raw: raw}
	e.reached[string(s.Data)] = v
	e.count++
	if e.byValue != nil {
		e.byValue[s.id(s.Data)] = string(s.Data)
	}
	return v
}

// remove removes an entry that get has found.
func (e *entries) remove(s Step) {
	key := e.spelling(s)
	if _, found := e.search(key); found {
		e.reached[string(key)] = nil
	} else {
		delete(e.reached, string(key))
	}
	e.count--
	if e.byValue != nil {
		delete(e.byValue, s.id(key))
	}
}
