package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

const natsAccounts = `accounts {
	full {jetstream {max_file: 600KB}, users: [{user: full, password: p}]}
	hosted {jetstream {max_file: 100MB, max_bytes_required: true, disk_max_stream_bytes: 50MB}, users: [{user: hosted, password: p}]}
	plain {users: [{user: plain, password: p}]}
	usual {jetstream: enabled, users: [{user: usual, password: p}]}
}
no_auth_user: usual`

func TestNATSAccounts(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			t.Parallel()
			c := servers.NATS(t, servers.Config{Nodes: nodes, Settings: natsAccounts})
			as := func(user string) string { return strings.Replace(c.URL(namespace()), "://", "://"+user+":p@", 1) }

			t.Run("WithoutJetStream", func(t *testing.T) { wantRefusal(t, as("plain"), "not enabled for account") })

			t.Run("MaxBytesRequired", func(t *testing.T) {
				wantRefusal(t, as("hosted")+"&max_bytes=60000000", "max bytes")
				writeAndFollow(t, openStore(t, as("hosted")+"&max_bytes=1000000"))
				writeAndFollow(t, openStore(t, as("hosted")))
			})

			// A stream with one replica sees the account's use at once, even on a cluster.
			t.Run("Full", func(t *testing.T) { freeWhenFull(t, as("full")+"&replicas=1") })
		})
	}
}

// fillToTheBrim appends until not even an empty record fits, and returns the
// positions of those that did.
func fillToTheBrim(t *testing.T, seg segment.Segment) (at []segment.Position) {
	t.Helper()
	for _, size := range []int{100 << 10, 4 << 10, 0} {
		for {
			position, err := seg.Append(t.Context(), segment.Any, make([]byte, size))
			if errors.Is(err, segment.ErrRejected) {
				break
			}
			must(t, err)
			at = append(at, position)
		}
	}
	return at
}

// freeWhenFull opens, reads, truncates and deletes while no message fits.
func freeWhenFull(t *testing.T, url string) {
	seg := openLog(t, openStore(t, url))
	conn := newNATSClientAt(t, url[:strings.IndexAny(url, ",?")])
	fill := func() []segment.Position {
		at := fillToTheBrim(t, seg)
		for stream := url[strings.Index(url, "stream=")+len("stream=") : strings.Index(url, "&")]; ; {
			if _, err := conn.Publish(t.Context(), stream+".sync", nil); err != nil {
				return at
			}
		}
	}
	at := fill()

	store := openStore(t, url)
	other := openLog(t, store)
	if tail, err := other.Tail(t.Context()); err != nil || tail != at[len(at)-1] {
		t.Fatalf("Tail = %d, %v; want %d", tail, err, at[len(at)-1])
	}
	if tail, err := other.(segment.Poller).PollTail(t.Context()); err != nil || tail != at[len(at)-1] {
		t.Fatalf("PollTail = %d, %v; want %d", tail, err, at[len(at)-1])
	}
	if got, err := read(t.Context(), other, 0); err != nil || len(got) != len(at) {
		t.Fatalf("read %d records of %d, %v", len(got), len(at), err)
	}
	for range 2 { // the second time on the spare message that the first has put back
		must(t, other.Truncate(t.Context(), at[1]))
		_, err := read(t.Context(), seg, at[0])
		wantError(t, "Read", err, segment.ErrTruncated)
		_, err = other.Tail(t.Context())
		must(t, err)
		at = append(at[2:], fill()...)
	}

	must(t, store.Delete(t.Context(), "log"))
	wantFenced(t, seg, openLog(t, store))
}

// A lone leaf node has a cluster's name, but cannot hold three replicas.
func TestNATSLeafNode(t *testing.T) {
	t.Parallel()
	nowhere := servers.NewProxy(t, "")
	nowhere.Cut()
	c := servers.NATS(t, servers.Config{Settings: fmt.Sprintf(`leafnodes {remotes: [{url: "nats://%s"}]}`, nowhere.Addr())})
	js := newNATSClient(t, c)
	if js.Conn().ConnectedClusterName() == "" {
		t.Fatal("the server names no cluster")
	}
	writeAndFollow(t, openStore(t, c.URL("leaf")))
	if config := js.stream(t, "leaf").CachedInfo().Config; config.Replicas != 1 || config.Storage != jetstream.FileStorage {
		t.Errorf("the stream has %d replicas and %v storage", config.Replicas, config.Storage)
	}
}
