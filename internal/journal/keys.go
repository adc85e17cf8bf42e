package journal

import (
	"crypto/sha256"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A KeyID is a digest of an idempotency key.
type KeyID [16]byte

// NewKeyID returns the digest of a key.
func NewKeyID(key string) KeyID {
	sum := sha256.Sum256([]byte(key))
	return KeyID(sum[:])
}

// A Key is what the log remembers of a call that had an idempotency key.
type Key struct {
	ID KeyID
	// Schema describes the binary that made the call.
	Schema SchemaID
	// Method and Args are digests of those, and are 0 for a transaction.
	Method uint32
	Args   uint64
	// Revision is the one that the call led to.
	Revision uint64
	// Expires is when it may be forgotten, in nanoseconds since 1970.
	Expires int64
	// Results are the encoded results, if there are any.
	Results []byte
}

// Size bounds the size of the key's encoding.
func (k *Key) Size() int { return 64 + len(k.Results) }

// Keys remembers the idempotency keys of a log. The zero value is empty.
type Keys struct {
	// list is in log order. Its entries never change, so copies can share them.
	list    []Key
	dropped int // how many have left the front of list
	size    int
	index   map[KeyID]int // counts from the first key ever; made by the first Find
	sweptAt int64
}

// Find returns the key with an id, unless it has expired by now.
func (ks *Keys) Find(id KeyID, now int64) *Key {
	if ks.index == nil {
		ks.index = make(map[KeyID]int, len(ks.list))
		for i := range ks.list {
			ks.index[ks.list[i].ID] = ks.dropped + i
		}
	}
	if i, ok := ks.index[id]; ok && ks.list[i-ks.dropped].Expires >= now {
		return &ks.list[i-ks.dropped]
	}
	return nil
}

// Size bounds the size of all the keys' encodings.
func (ks *Keys) Size() int { return ks.size }

// Add remembers a key.
func (ks *Keys) Add(k Key) {
	if ks.index != nil {
		ks.index[k.ID] = ks.dropped + len(ks.list)
	}
	k.Results = slices.Clone(k.Results) // lets go of the record that it came in
	ks.list, ks.size = append(ks.list, k), ks.size+k.Size()
}

// Expire forgets the oldest keys for as long as they have expired by now. Each
// process does so by its own clock, so one that is far ahead misleads no other.
func (ks *Keys) Expire(now int64) {
	for len(ks.list) > 0 && ks.list[0].Expires < now {
		if id := ks.list[0].ID; ks.index[id] == ks.dropped {
			delete(ks.index, id)
		}
		ks.size -= ks.list[0].Size()
		ks.list, ks.dropped = ks.list[1:], ks.dropped+1
	}
	if len(ks.list) == 0 {
		*ks = Keys{}
	}
}

// Sweep is like Expire, but also forgets the keys that lie behind one with a longer
// life. It looks at them all, and so does that at most once a second.
func (ks *Keys) Sweep(now int64) {
	if ks.Expire(now); now-ks.sweptAt < int64(time.Second) {
		return
	}
	expired := func(k Key) bool { return k.Expires < now }
	if slices.ContainsFunc(ks.list, expired) {
		*ks = ks.without(expired)
	}
	ks.sweptAt = now
}

func (ks *Keys) clone() Keys { return Keys{list: slices.Clip(ks.list), size: ks.size} }

func (ks *Keys) without(unwanted func(Key) bool) (kept Keys) {
	for _, k := range ks.list {
		if !unwanted(k) {
			kept.Add(k)
		}
	}
	return kept
}

const keyItems = 7

func appendKeys(b []byte, keys []Key) []byte {
	b = cbor.AppendArray(b, len(keys))
	for i := range keys {
		k := &keys[i]
		b = appendUints(cbor.AppendBytes(cbor.AppendArray(b, keyItems), k.ID[:]), uint64(k.Schema), uint64(k.Method), k.Args, k.Revision)
		b = cbor.AppendBytes(cbor.AppendInt(b, k.Expires), k.Results)
	}
	return b
}

func readKeys(in *cbor.Reader) []Key {
	return readList(in, func() (k Key) {
		items := in.Array()
		if copy(k.ID[:], in.Bytes()) != len(k.ID) {
			in.Fail(errors.New("a short key"))
		}
		k.Schema, k.Method, k.Args = SchemaID(in.Uint()), uint32(readUpTo(in, math.MaxUint32)), in.Uint()
		k.Revision, k.Expires, k.Results = in.Uint(), in.Int(), in.Bytes()
		skipExtensions(in, items-keyItems)
		return k
	})
}
