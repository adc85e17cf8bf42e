package bench

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A folderClient's peer is bbolt, which only one process can open.
type folderClient struct {
	dir string
	via link
	closers
}

// closers are closed in reverse order.
type closers []io.Closer

func (c *closers) close() {
	for i := len(*c) - 1; i >= 0; i-- {
		check((*c)[i].Close())
	}
}

func keep[T io.Closer](c *closers, opened T) T {
	*c = append(*c, opened)
	return opened
}

func connectFolder(_ context.Context, dir string, via link) client {
	return &folderClient{dir: dir, via: via}
}

func (c *folderClient) store(context.Context) segment.Store {
	return keep(&c.closers, must(file.Open(c.dir)))
}

func (*folderClient) prepare(context.Context, work) {}

func (c *folderClient) idioms(_ context.Context, w work) []idiom {
	scratch := must(os.MkdirTemp(c.dir, "peer"))
	if w == bare { // a file that grows, as a plain log does
		f := keep(&c.closers, must(os.Create(filepath.Join(scratch, "log"))))
		return []idiom{{do: func(context.Context, int) error {
			must(f.Write(record))
			return f.Sync()
		}}}
	}

	db, rows := keep(&c.closers, must(bbolt.Open(filepath.Join(scratch, "bolt"), 0o600, nil))), []byte("rows")
	check(db.Update(func(tx *bbolt.Tx) error {
		bucket := must(tx.CreateBucket(rows))
		if w == increment {
			return bucket.Put(rows, make([]byte, 8))
		}
		for _, key := range keys {
			check(bucket.Put([]byte(key), []byte(value)))
		}
		return nil
	}))
	// Told how many goroutines there are, Batch need not wait 10 ms for more.
	update := db.Update
	if db.MaxBatchSize = c.via.Goroutines; c.via.Goroutines > 1 {
		update = db.Batch
	}
	return []idiom{{do: func(_ context.Context, n int) error {
		return update(func(tx *bbolt.Tx) error {
			bucket, key := tx.Bucket(rows), []byte(pick(keys, n))
			if w == increment {
				return bucket.Put(rows, binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(bucket.Get(rows))+1))
			}
			if bucket.Get(key) == nil {
				return errors.New("no old value")
			}
			return bucket.Put(key, []byte(value))
		})
	}}}
}
