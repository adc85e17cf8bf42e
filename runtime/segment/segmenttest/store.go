package segmenttest

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// names holds names that mean something to a file system, SQL, a subject
// pattern or a key range, and pairs that careless escaping would confuse.
func names() []string {
	// Digits that do not repeat, since an index may compress its keys.
	var long strings.Builder
	for i := uint64(1); long.Len() < 5000; i++ {
		fmt.Fprintf(&long, "%x", i*0x9e3779b97f4a7c15)
	}
	return []string{
		"a", "A", "ab", "a/", "a/b", "/a", "a.b", "a_b", "a%2Fb", `a\b`, "a b",
		".", "..", "../a", "*", ">", "a.*", "%", "CON", " ", "'; --\"", "a\r\n",
		"\x00", "a\x00", "a\x00b", "\xff", "\xfe", "\ufffd", "\u00e9", "e\u0301",
		long.String(), long.String() + "0",
	}
}

func awkwardNames(b *backend) {
	one, two := b.connect(), b.connect()
	b.wantNames(one)
	if _, err := one.Open(b.ctx, ""); err == nil {
		b.Fatal("Open accepted the empty name")
	}

	names := names()
	records := make([]segment.Record, len(names))
	for i, name := range names {
		records[i] = b.put(b.open(one, name), 0, fmt.Appendf(nil, "name %d", i))
	}
	b.wantNames(two, names...)

	// Neither deleting nor truncating one name may reach another.
	var left []string
	for i, name := range names {
		switch i % 3 {
		case 0:
			b.ok(fmt.Sprintf("Delete(%.40q)", name), two.Delete(b.ctx, name))
			continue
		case 1:
			b.truncate(b.open(two, name), segment.Any)
		}
		left = append(left, name)
	}
	b.wantNames(one, left...)
	for i, name := range names {
		if i%3 == 0 {
			continue
		}
		seg := b.open(two, name)
		b.wantTail(seg, records[i].Position)
		if i%3 == 2 {
			b.wantRecords(seg, 0, records[i:i+1])
		}
	}
}

// racingOpens checks that processes that create a name at once get one segment.
func racingOpens(b *backend) {
	stores := []segment.Store{b.connect(), b.connect(), b.connect(), b.connect()}
	for round := range 3 {
		errs := make([]error, len(stores))
		var wg sync.WaitGroup
		for i, store := range stores {
			wg.Go(func() {
				seg, err := store.Open(b.ctx, fmt.Sprint("round ", round))
				if err == nil {
					_, err = seg.Append(b.ctx, 0, []byte("first"))
					err = errors.Join(err, seg.Close())
				}
				errs[i] = err
			})
		}
		wg.Wait()
		winners := 0
		for _, err := range errs {
			if err == nil {
				winners++
			} else {
				b.fails("Open and Append(0)", err, segment.ErrConflict)
			}
		}
		if winners != 1 {
			b.Fatalf("%d processes appended the first record", winners)
		}
	}
}

func findNeverCreates(b *backend) {
	one, two := b.connect(), b.connect()
	_, err := segment.Find(b.ctx, two, logName)
	b.fails("Find", err, segment.ErrNotFound)
	b.ok("Delete of an unused name", two.Delete(b.ctx, logName))
	b.wantNames(one)

	writer := b.open(one, logName)
	b.wantNames(two, logName)
	found, err := segment.Find(b.ctx, two, logName)
	b.ok("Find of an empty segment", err)
	records := append(b.fill(writer, 1, 0), b.fill(found, 1, 0)...)
	b.wantRecords(found, 0, records)
	b.ok("Close", found.Close())

	b.ok("Delete", one.Delete(b.ctx, logName))
	b.wantNames(two)
	_, err = segment.Find(b.ctx, two, logName)
	b.fails("Find after Delete", err, segment.ErrNotFound)
	b.wantNames(one)
}
