package admin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

var errMoved = errors.New("has moved since it was shown, so nothing was changed")

// maxMergeDepth bounds the cost of a long linked list, which is read again at each level.
const maxMergeDepth = 100

// A merger makes an operator's changes to a value that others have changed too.
type merger struct {
	// stays reports whether the list element at a path is still the one that was shown,
	// though it differs. Its value cannot tell that from another having taken its place.
	stays func(render.Path) bool
}

// merge returns now with the changes from shown to wanted. Each is nil if its key is absent.
func (m merger) merge(path render.Path, shown, wanted, now *render.Value) (*render.Value, error) {
	switch {
	case render.Same(shown, wanted), render.Same(wanted, now):
		return now, nil
	case render.Same(shown, now):
		return wanted, nil
	}
	a, b, c := open(shown), open(wanted), open(now)
	if a == nil || b == nil || c == nil || b.isNil || a.prefix != b.prefix || a.prefix != c.prefix || len(path) > maxMergeDepth {
		return nil, moved(path, now)
	}
	mergeParts := m.members
	if a.isList {
		mergeParts = m.elements
	}
	data, err := mergeParts([]byte(a.prefix), path, a.parts, b.parts, c.parts)
	return &render.Value{Type: now.Type, Data: data}, err
}

func moved(path render.Path, now *render.Value) error {
	if now == nil {
		return fmt.Errorf("%s, which is now gone, %w", path, errMoved)
	}
	return fmt.Errorf("%s, which is now %s, %w", path, render.Shorten(now.Text(render.Line), 60), errMoved)
}

// A container is a struct, a map or a list.
type container struct {
	// prefix is what its pointers and interfaces store before it.
	prefix        string
	parts         []render.Part
	isList, isNil bool
}

// open returns nil unless v has parts. A nil map or slice counts as an empty one.
func open(v *render.Value) *container {
	if v == nil {
		return nil
	}
	target := v.Target()
	kind := target.Shape.Kind
	parts, ok := target.Parts()
	isNil := v.Shape.Kind == kind && (kind == schema.Map || kind == schema.Slice) && target.Data[0] == cbor.Null
	if !ok && !isNil {
		return nil
	}
	return &container{string(v.Data[:len(v.Data)-len(target.Data)]), parts, kind == schema.Slice || kind == schema.Array, isNil}
}

// members appends a merged struct or map.
func (m merger) members(b []byte, path render.Path, shown, wanted, now []render.Part) ([]byte, error) {
	type member struct {
		key    render.Part
		values [3]*render.Value
	}
	byKey := map[string]member{}
	for side, parts := range [][]render.Part{shown, wanted, now} {
		for i, part := range parts {
			found := byKey[string(part.Key.Data)]
			found.key, found.values[side] = part, &parts[i].Value
			byKey[string(part.Key.Data)] = found
		}
	}
	var entries [][]byte
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		values, merged := byKey[key].values, byKey[key].values[2]
		if !render.Same(values[0], values[1]) {
			var err error
			merged, err = m.merge(path.With(byKey[key].key.Step(0)), values[0], values[1], values[2])
			if err != nil {
				return nil, err
			}
		}
		if merged != nil {
			entries = append(entries, append([]byte(key), merged.Data...))
		}
	}
	return append(cbor.AppendMap(b, len(entries)), slices.Concat(entries...)...), nil
}

// elements appends a merged list. Each element that is changed or removed, or after which
// one is inserted, must still be where it was shown.
func (m merger) elements(b []byte, path render.Path, shown, wanted, now []render.Part) ([]byte, error) {
	at := func(i int) render.Path { return path.With(render.Part{}.Step(i)) }
	unchanged := func(i int) bool { return i < len(now) && bytes.Equal(shown[i].Data, now[i].Data) }
	inPlace := func(i int) bool { return unchanged(i) || i < len(now) && m.stays(at(i)) }
	errMovedAt := func(i int) error {
		if i >= len(now) {
			return moved(at(i), nil)
		}
		return moved(at(i), &now[i].Value)
	}

	var merged []render.Part
	taken, shift := 0, 0
	for _, e := range render.Align(shown, wanted) {
		added := slices.Clone(wanted[e.At+shift:][:e.Add])
		if e.Cut == 0 && e.At > 0 && !inPlace(e.At-1) {
			return nil, errMovedAt(e.At - 1)
		}
		for i := e.At; i < e.At+e.Cut; i++ {
			if unchanged(i) {
				continue
			}
			if e.Cut != e.Add || !inPlace(i) {
				return nil, errMovedAt(i)
			}
			element, err := m.merge(at(i), &shown[i].Value, &added[i-e.At].Value, &now[i].Value)
			if err != nil {
				return nil, err
			}
			added[i-e.At].Value = *element
		}
		merged = append(append(merged, now[taken:e.At]...), added...)
		taken, shift = e.At+e.Cut, shift+e.Add-e.Cut
	}
	merged = append(merged, now[taken:]...)

	b = cbor.AppendArray(b, len(merged))
	for _, element := range merged {
		b = append(b, element.Data...)
	}
	return b, nil
}
