package integration

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

const etcdQuota = 8 << 20

// etcdWithQuota starts a member that counts each write's space at once.
func etcdWithQuota(t *testing.T, quota int) (*servers.Cluster, etcdClient) {
	t.Helper()
	c := servers.Etcd(t, servers.Config{Settings: fmt.Sprintf("quota-backend-bytes: %d\nbackend-batch-limit: 1", quota)})
	return c, newEtcdClient(t, c, nil)
}

// percentUsed returns how much of etcdQuota is in use.
func (c etcdClient) percentUsed(t *testing.T) int64 {
	t.Helper()
	status, err := c.Status(t.Context(), c.Endpoints()[0])
	must(t, err)
	return status.DbSizeInUse * 100 / etcdQuota
}

func wantQuotaRefusal(t *testing.T, what string, err error) {
	t.Helper()
	wantError(t, what, err, segment.ErrRejected)
	if !strings.Contains(err.Error(), "auto-compaction") {
		t.Errorf("%s: error %q does not name auto-compaction", what, err)
	}
}

func TestEtcdIsNeverFilled(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]struct{ stores, size int }{"large records": {1, 40 << 10}, "many stores": {12, 3 << 10}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, neighbour := etcdWithQuota(t, etcdQuota)
			store, data := openStore(t, c.URL("app")), make([]byte, load.size)
			small, err := store.Open(t.Context(), "small")
			must(t, err)
			first := put(t, small, 0, "a")
			last := put(t, small, first, "b")

			writers, refusals := make([]segment.Segment, load.stores), make([]error, load.stores)
			for i := range writers {
				writers[i] = openLog(t, openStore(t, c.URL("app")))
			}
			inParallel(t, len(writers), len(writers), func(i int) error {
				for n := 0; refusals[i] == nil && n < etcdQuota/load.size; n++ {
					_, _, refusals[i] = writers[i].(segment.Exchanger).Exchange(t.Context(), segment.Any, data)
				}
				return nil
			})
			for _, err := range refusals {
				wantQuotaRefusal(t, "Exchange", err)
			}
			if used := neighbour.percentUsed(t); used < 70 || used > 88 {
				t.Errorf("writes stopped at %d%% of the quota", used)
			}
			for range 40 {
				_, err = neighbour.Put(t.Context(), "neighbour", strings.Repeat("x", 10<<10))
				must(t, err)
			}

			// A store that opens now can do all but add.
			late := openStore(t, c.URL("app"))
			_, err = late.Open(t.Context(), "another")
			wantQuotaRefusal(t, "Open", err)
			small, err = late.Open(t.Context(), "small")
			must(t, err)
			for _, after := range []segment.Position{last, segment.Any} {
				_, err = small.Append(t.Context(), after, nil)
				wantQuotaRefusal(t, "Append", err)
			}
			must(t, small.Truncate(t.Context(), first))
			wantLog(t, small, "b")
			must(t, late.Delete(t.Context(), "log"))

			// Compacting is enough for writes to go on, with no defragmenting.
			neighbour.compactHistory(t)
			eventually(t, func() error {
				_, err := small.Append(t.Context(), last, []byte("c"))
				return err
			})
			wantLog(t, small, "b", "c")
		})
	}
}

// With its default settings, an idle member goes on reporting space as used that a
// compaction has freed. Here nobody but the refused store could make it count again.
func TestEtcdWritesResumeOnAnIdleCluster(t *testing.T) {
	t.Parallel()
	const quota = 32 << 20
	c := servers.Etcd(t, servers.Config{Settings: fmt.Sprint("quota-backend-bytes: ", quota)})
	client, record := newEtcdClient(t, c, nil), make([]byte, 128<<10)
	seg := openLog(t, openStore(t, c.URL("app")))
	var revision int64
	// Small values leave few pages over, so the file stays well under the quota. A member counts
	// them only when it commits, so near the goal each step waits for that.
	puts := make([]clientv3.Op, 128)
	for i := range puts {
		puts[i] = clientv3.OpPut(fmt.Sprint("neighbour", i), string(record[:1900]))
	}
	for percent := int64(0); percent < 82; {
		resp, err := client.Txn(t.Context()).Then(puts...).Commit()
		must(t, err)
		revision = resp.Header.Revision
		if revision*int64(len(puts))*2048 > quota/2 {
			time.Sleep(150 * time.Millisecond)
		}
		status, err := client.Status(t.Context(), c.Addrs()[0])
		must(t, err)
		percent = status.DbSizeInUse * 100 / quota
	}
	_, err := seg.Append(t.Context(), 0, record)
	wantQuotaRefusal(t, "Append", err)

	_, err = client.Compact(t.Context(), revision, clientv3.WithCompactPhysical())
	must(t, err)
	eventually(t, func() error {
		_, err := seg.Append(t.Context(), 0, record)
		return err
	})
}

// This test is not parallel, because it takes over the process's log.
func TestEtcdWarnsFromHalfTheQuota(t *testing.T) {
	c, client := etcdWithQuota(t, etcdQuota)
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)

	seg := openLog(t, openStore(t, c.URL("app")))
	for _, stage := range []struct {
		percent  int64
		warnings int
	}{{45, 0}, {65, 1}} {
		for client.percentUsed(t) < stage.percent {
			put(t, seg, segment.Any, strings.Repeat("x", 100<<10))
		}
		if strings.Count(logged.String(), "turn on auto-compaction") != stage.warnings {
			t.Errorf("at %d%% of the quota the log has %q, want %d warnings", stage.percent, &logged, stage.warnings)
		}
	}
}

func TestEtcdWithoutAQuota(t *testing.T) {
	t.Parallel()
	c, _ := etcdWithQuota(t, -1)
	writeAndFollow(t, openStore(t, c.URL("app")))
}

// etcd checks its quota against the size of its file, which compacting does not reduce.
func TestEtcdFileNeedsDefragmenting(t *testing.T) {
	t.Parallel()
	c, neighbour := etcdWithQuota(t, etcdQuota)
	seg := openLog(t, openStore(t, c.URL("app")))
	for key, size := 0, int64(0); size < etcdQuota/100*95; {
		// The first 65% outlasts the compaction, and the rest is one key's history.
		if size < etcdQuota/100*65 {
			key++
		}
		_, err := neighbour.Put(t.Context(), fmt.Sprintf("%04d", key), strings.Repeat("x", 8<<10))
		must(t, err)
		status, err := neighbour.Status(t.Context(), c.Addrs()[0])
		must(t, err)
		size = status.DbSize
	}
	neighbour.compactHistory(t)
	record := make([]byte, 20<<10) // more than the store may write without measuring
	eventually(t, func() error {
		_, err := seg.Append(t.Context(), 0, record)
		if wantError(t, "Append", err, segment.ErrRejected); !strings.Contains(err.Error(), "defrag") {
			return err
		}
		return nil
	})
	_, err := neighbour.Defragment(t.Context(), c.Addrs()[0])
	must(t, err)
	put(t, seg, 0, string(record))
}
