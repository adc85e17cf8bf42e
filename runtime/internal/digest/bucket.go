package digest

import (
	"hash/crc32"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

const (
	// maxNames is the length of the longest path that has a bucket of its own.
	maxNames = 3
	// maxWrappers bounds the pointers, slices and maps between two names of a path.
	// A type can consist of nothing else.
	maxWrappers = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func bucketID(parent uint32, name string) uint32 {
	return crc32.Update(parent, castagnoli, append([]byte(name), 0))
}

// A bucket collects the terms at one path.
type bucket struct {
	id    uint32
	path  string
	names int // in path

	// A value here is so many arrays and maps around a struct, whose fields have
	// buckets of their own. If inner is nil, the whole value is this bucket's.
	levels int
	inner  *schema.Type
	fields []*bucket // in the order of their encoding; made when first needed

	// The bucket has a term at this index of the sum that pass is making.
	pass  uint64
	index int
}

func newBucket(id uint32, path string, names int, t *schema.Type) *bucket {
	b := &bucket{id: id, path: path, names: names}
	if inner, wrappers := unwrap(t); inner.Kind == schema.Struct && names < maxNames {
		b.inner = inner
		for _, w := range wrappers {
			if w.Kind != schema.Pointer {
				b.levels++
			}
		}
	}
	return b
}

// unwrap returns what lies within the pointers, arrays, slices and maps of t, and those.
func unwrap(t *schema.Type) (inner *schema.Type, wrappers []*schema.Type) {
	for ; t.Elem != nil && len(wrappers) < maxWrappers; t = t.Elem {
		wrappers = append(wrappers, t)
	}
	return t, wrappers
}

func (b *bucket) field(i int) *bucket {
	if b.fields == nil {
		for _, f := range encodedOrder(b.inner) {
			path := f.Name
			if b.names > 0 {
				path = b.path + "." + f.Name
			}
			b.fields = append(b.fields, newBucket(bucketID(b.id, f.Name), path, b.names+1, f.Type))
		}
	}
	if i >= len(b.fields) {
		return nil
	}
	return b.fields[i]
}

func encodedOrder(t *schema.Type) []schema.Field {
	return slices.SortedFunc(slices.Values(t.Fields), func(a, b schema.Field) int { return storable.CompareNames(a.Name, b.Name) })
}

// shared adds to paths the buckets at and below one that hash alike under both types.
func shared(paths map[uint32]string, ours *bucket, ourType, theirType *schema.Type) {
	inner, wrappers := unwrap(ourType)
	theirInner, theirWrappers := unwrap(theirType)
	if ours.inner == nil || theirInner.Kind != schema.Struct {
		if alike(ourType, theirType) {
			paths[ours.id] = ours.path
		}
		return
	}
	if !slices.EqualFunc(wrappers, theirWrappers, func(a, b *schema.Type) bool {
		return a.Kind == b.Kind && a.Size == b.Size && (a.Key == nil || alike(a.Key, b.Key))
	}) {
		return
	}
	paths[ours.id] = ours.path
	for i, f := range encodedOrder(inner) {
		if theirs := theirInner.Field(f.Name); theirs != nil {
			shared(paths, ours.field(i), f.Type, theirs)
		}
	}
}

// alike reports whether a value has one encoding under both types.
func alike(a, b *schema.Type) bool {
	integer := func(t *schema.Type) bool { return t.Kind == schema.Int || t.Kind == schema.Uint }
	if integer(a) && integer(b) {
		return true
	}
	holding := func(t *schema.Type) *schema.State {
		return &schema.State{Type: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "v", Type: t}}}}
	}
	return len(schema.Compare(holding(a), holding(b))) == 0
}
