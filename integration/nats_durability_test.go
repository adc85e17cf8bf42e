package integration

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/nats"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// undeclaredURL says nothing about the servers' sync_interval.
func undeclaredURL(c *servers.Cluster, stream string) string {
	url, _, _ := strings.Cut(c.URL(stream), "&")
	return url
}

// forgetDurability leaves a stream as one that nobody has declared anything for.
func (js natsClient) forgetDurability(t *testing.T, stream string) {
	t.Helper()
	js.reconfigure(t, stream, func(c *jetstream.StreamConfig) { delete(c.Metadata, "syncgen.durability") })
}

func (js natsClient) wantDurability(t *testing.T, stream, want string) {
	t.Helper()
	if got := js.stream(t, stream).CachedInfo().Config.Metadata["syncgen.durability"]; got != want {
		t.Errorf("the stream remembers %q, want %q", got, want)
	}
}

func wantUndeclared(t *testing.T, what string, err error) {
	t.Helper()
	wantError(t, what, err, segment.ErrRejected)
	for _, advice := range []string{"jetstream { sync_interval: always }", "sync_interval=always", "accept_loss=true"} {
		if !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: error %q lacks %q", what, err, advice)
		}
	}
}

func TestNATSDurability(t *testing.T) {
	t.Parallel()
	on(t, []engine{nats1, nats3}, durable, func(t *testing.T, c *servers.Cluster) {
		js := newNATSClient(t, c)

		t.Run("NewStream", func(t *testing.T) {
			url := undeclaredURL(c, "new")
			early := openStore(t, url)
			_, err := counter.OpenCounter(within(t, patience), early, "n", counter.Counter{})
			wantUndeclared(t, "OpenCounter", err)
			_, err = openStore(t, url+"&accept_loss=false").Open(t.Context(), "log")
			wantUndeclared(t, "Open", err)
			js.wantStream(t, "new")

			openStore(t, url+"&accept_loss=true")
			js.wantDurability(t, "new", "accept_loss")
			writeAndFollow(t, early)
			openStore(t, url+"&sync_interval=always")
			put(t, openLog(t, openStore(t, url)), segment.Any, "more")
			js.wantDurability(t, "new", "sync_always")
		})

		t.Run("OldStream", func(t *testing.T) {
			first := put(t, openLog(t, openStore(t, c.URL("old")+"&max_bytes=5000000")), 0, "a")
			js.forgetDurability(t, "old")

			store := openStore(t, undeclaredURL(c, "old"))
			seg := openLog(t, store)
			_, err := seg.Append(t.Context(), first, nil)
			wantUndeclared(t, "Append", err)
			_, _, err = seg.(segment.Exchanger).Exchange(t.Context(), first, nil)
			wantUndeclared(t, "Exchange", err)
			wantUndeclared(t, "Truncate", seg.Truncate(t.Context(), first))
			wantUndeclared(t, "Delete", store.Delete(t.Context(), "log"))
			must(t, seg.Wait(t.Context(), 0))
			wantLog(t, seg, "a")

			openStore(t, c.URL("old"))
			put(t, seg, first, "b")
			wantLog(t, seg, "a", "b")
			if limit := js.stream(t, "old").CachedInfo().Config.MaxBytes; limit != 5000000 {
				t.Errorf("declaring has changed max_bytes to %d", limit)
			}
		})

		t.Run("ReadingAState", func(t *testing.T) {
			writer, err := counter.OpenCounter(t.Context(), openStore(t, c.URL("state")), "n", counter.Counter{N: 7})
			must(t, err)
			must(t, writer.Close())
			js.forgetDurability(t, "state")

			reader, err := counter.OpenCounter(t.Context(), openStore(t, undeclaredURL(c, "state")), "n", counter.Counter{}, runtime.Follow())
			must(t, err)
			defer reader.Close()
			_, err = reader.Add(within(t, patience), 1)
			wantUndeclared(t, "Add", err)
			must(t, reader.Refresh(t.Context()))
			if n := reader.State().N; n != 7 {
				t.Errorf("the counter is %d, want 7", n)
			}
		})

		t.Run("Options", func(t *testing.T) {
			for want, option := range map[string]nats.Option{"sync_always": nats.SyncAlways(), "accept_loss": nats.AcceptLoss()} {
				store, err := nats.New(t.Context(), js.Conn(), nats.WithStream(want), option)
				must(t, err)
				writeAndFollow(t, store)
				must(t, store.Close())
				js.wantDurability(t, want, want)
			}
		})
	})
}

// The user's word holds for this store, although the stream cannot be made to keep it.
func TestNATSWriterWhoMayNotUpdateTheStream(t *testing.T) {
	t.Parallel()
	c := servers.NATS(t, servers.Config{Settings: `
		authorization {users: [{user: admin, password: p}, {user: app, password: p, permissions: {publish: {deny: "$JS.API.STREAM.UPDATE.>"}}}]}
		no_auth_user: admin`})
	openStore(t, undeclaredURL(c, "app"))
	writeAndFollow(t, openStore(t, strings.Replace(c.URL("app"), "://", "://app:p@", 1)))
	newNATSClient(t, c).wantDurability(t, "app", "")
}
