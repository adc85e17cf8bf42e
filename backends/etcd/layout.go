package etcd

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A layout is the prefix of one log's keys, PREFIX/logs/EPOCH/:
//
//	head        the tail, or empty if that is this key's revision
//	cut         the position of the last record dropped
//	pin/0, 1    empty, and put along with cut
//	rec/POS     an entry
//	slot/N      an entry whose position is this key's revision
//	blob/NONCE  the data of a large record
//
// A transaction cannot compute a key. A conditional record knows its position,
// one after the tail, and goes straight to rec. An unconditional one takes the
// revision of its transaction, which exceeds every position so far, and waits
// in a slot until the slot's next user moves it to rec.
//
// When its quota is full etcd takes deletions but no puts, so a truncation cannot
// move the cut. It then deletes one pin, and spares the last entry that it drops.
// A lone pin that is as old as the cut says that the oldest entry is the true cut.
//
// The log exists for as long as head does, and every transaction checks that.
type layout string

// slotCount is how many slots a log has.
const slotCount = 64

func (l layout) head() string                  { return string(l) + "head" }
func (l layout) cut() string                   { return string(l) + "cut" }
func (l layout) pins() string                  { return string(l) + "pin/" }
func (l layout) rec(p segment.Position) string { return string(l) + "rec/" + formatPosition(p) }
func (l layout) slots() string                 { return string(l) + "slot/" }
func (l layout) slot(n int) string             { return l.slots() + strconv.FormatInt(int64(n), 16) }
func (l layout) blob(nonce string) string      { return string(l) + "blob/" + nonce }

func (l layout) putCut(cut segment.Position) []clientv3.Op {
	return []clientv3.Op{clientv3.OpPut(l.cut(), formatPosition(cut)), clientv3.OpPut(l.pins()+"0", ""), clientv3.OpPut(l.pins()+"1", "")}
}

// positionDigits is the width of a position, fixed so that keys sort by it.
const positionDigits = 16

func formatPosition(p segment.Position) string { return fmt.Sprintf("%016x", uint64(p)) }

func parsePosition(kv *mvccpb.KeyValue, text []byte) (segment.Position, error) {
	p, err := strconv.ParseUint(string(text), 16, 62)
	if err != nil {
		return 0, corrupt(kv)
	}
	return segment.Position(p), nil
}

func parseHead(kv *mvccpb.KeyValue) (tail segment.Position, err error) {
	if len(kv.Value) == 0 {
		return segment.Position(kv.ModRevision), nil
	}
	return parsePosition(kv, kv.Value)
}

func corrupt(kv *mvccpb.KeyValue) error {
	return fmt.Errorf("%w: key %q is malformed", segment.ErrCorrupt, kv.GetKey())
}

// An entry is a record in the index. A range has a limit on keys but none on
// bytes, so a large record is kept in a blob, and its entry gives the size.
type entry struct {
	segment.Record        // without Data if there is a blob
	blob           string // its nonce
	size           int
	slot           *mvccpb.KeyValue // nil for an entry in rec
}

// The first byte of an entry's value.
const (
	inlineEntry = 'i' // the data follows
	blobEntry   = 'b' // the size follows, in four bytes, and the nonce
)

// maxInline keeps a full page of entries within a page's bytes.
const maxInline = remote.PageBytes / remote.PageRecords

func formatInline(data []byte) string { return string(inlineEntry) + string(data) }

func formatBlob(size int, nonce string) string {
	return string(binary.BigEndian.AppendUint32([]byte{blobEntry}, uint32(size))) + nonce
}

func parseEntry(kv *mvccpb.KeyValue, at segment.Position) (entry, error) {
	e := entry{Record: segment.Record{Position: at}}
	switch v := kv.Value; {
	case len(v) >= 1 && v[0] == inlineEntry:
		e.Data, e.size = v[1:], len(v)-1
	case len(v) > 5 && v[0] == blobEntry:
		e.blob, e.size = string(v[5:]), int(binary.BigEndian.Uint32(v[1:]))
	default:
		return e, corrupt(kv)
	}
	return e, nil
}
