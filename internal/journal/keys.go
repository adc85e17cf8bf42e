package journal

import (
	"crypto/sha256"
	"encoding/binary"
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

func (id KeyID) start() uint32 { return binary.BigEndian.Uint32(id[:]) }

// A Key is what the log remembers of a call that had an idempotency key.
type Key struct {
	ID KeyID
	// Schema describes the binary that made the call.
	Schema SchemaID
	// Method and Args are digests of those, and are 0 for a transaction. Actor is a
	// digest too, and is 0 in a legacy key, which any actor may repeat.
	Method      uint32
	Args, Actor uint64
	// Revision is the one that the call led to. A cursor sets it.
	Revision uint64
	// Made is when the call was, and Expires when it may be forgotten, in nanoseconds
	// since 1970.
	Made, Expires int64
	// Results are the encoded results, if there are any.
	Results []byte
}

// Size returns what the key counts for, against the limit on all keys.
func (k *Key) Size() int { return 64 + len(k.Results) }

// An Expiry says which keys may be forgotten. Each process goes by its own clock, so one
// that is far ahead misleads no other.
type Expiry struct {
	Now int64
	// Life, if not 0, also ends the keys that were made with a longer one.
	Life time.Duration
}

func (x Expiry) ends(k *Key) bool {
	return k.Expires < x.Now || x.Life > 0 && x.Now-k.Made > int64(x.Life)
}

// Keys remembers the idempotency keys of a log. The zero value is empty.
type Keys struct {
	// list is in log order. Its entries never change, so copies can share them.
	list    []Key
	dropped int // how many have left the front of list
	size    int
	index   map[KeyID]int // counts from the first key ever; made by the first Find
	sweptAt int64
}

// Find returns the key with an id, unless it has expired.
func (ks *Keys) Find(id KeyID, x Expiry) *Key {
	if ks.index == nil {
		ks.index = make(map[KeyID]int, len(ks.list))
		for i := range ks.list {
			ks.index[ks.list[i].ID] = ks.dropped + i
		}
	}
	if i, ok := ks.index[id]; ok && !x.ends(&ks.list[i-ks.dropped]) {
		return &ks.list[i-ks.dropped]
	}
	return nil
}

// Size returns the sum of the keys' sizes.
func (ks *Keys) Size() int { return ks.size }

// Add remembers a key.
func (ks *Keys) Add(k Key) {
	if ks.index != nil {
		ks.index[k.ID] = ks.dropped + len(ks.list)
	}
	k.Results = slices.Clone(k.Results) // lets go of the record that it came in
	ks.list, ks.size = append(ks.list, k), ks.size+k.Size()
}

// AddAll remembers the keys of a batch whose outcomes are known.
func (ks *Keys) AddAll(b *Batch) {
	for revision, call := range b.Updates {
		if call.Key != nil {
			key := *call.Key
			key.Revision = revision
			ks.Add(key)
		}
	}
}

// Expire forgets the oldest keys for as long as they have expired.
func (ks *Keys) Expire(x Expiry) {
	for len(ks.list) > 0 && x.ends(&ks.list[0]) {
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
func (ks *Keys) Sweep(x Expiry) {
	ks.Expire(x)
	if x.Now-ks.sweptAt < int64(time.Second) {
		return
	}
	expired := func(k Key) bool { return x.ends(&k) }
	if slices.ContainsFunc(ks.list, expired) {
		*ks = ks.without(expired)
	}
	ks.sweptAt = x.Now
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

const (
	oldKeyItems, keyItems = 7, 9
	// maxKeyHead bounds the encoding of a key, less its results.
	maxKeyHead = 82
)

func (k *Key) append(b []byte) []byte {
	b = cbor.AppendBytes(cbor.AppendArray(b, keyItems), k.ID[:])
	b = appendUints(b, uint64(k.Schema), uint64(k.Method), k.Args, k.Revision)
	b = cbor.AppendBytes(cbor.AppendInt(b, k.Expires), k.Results)
	return cbor.AppendInt(cbor.AppendUint(b, k.Actor), k.Made)
}

// readKey reads a key. A legacy one does not say when it was made, so the time of the
// record or snapshot that holds it stands in.
func readKey(in *cbor.Reader, heldAt int64) Key {
	k, items := Key{Made: heldAt}, in.Array()
	if copy(k.ID[:], in.Bytes()) != len(k.ID) {
		in.Fail(errors.New("a short key"))
	}
	k.Schema, k.Method, k.Args = SchemaID(in.Uint()), uint32(readUpTo(in, math.MaxUint32)), in.Uint()
	k.Revision, k.Expires, k.Results = in.Uint(), in.Int(), in.Bytes()
	if items != oldKeyItems {
		k.Actor, k.Made = in.Uint(), in.Int()
		skipExtensions(in, items-keyItems)
	}
	return k
}

func readKeys(in *cbor.Reader, heldAt int64) []Key {
	return readList(in, func() Key { return readKey(in, heldAt) })
}
