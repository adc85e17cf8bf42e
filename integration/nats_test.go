package integration

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/backends/nats"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A natsClient looks behind a store's back.
type natsClient struct{ jetstream.JetStream }

func newNATSClient(t *testing.T, c *servers.Cluster) natsClient {
	t.Helper()
	return newNATSClientAt(t, c.Addrs()[0])
}

func newNATSClientAt(t *testing.T, url string) natsClient {
	t.Helper()
	conn, err := natsgo.Connect(url)
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	return natsClient{js}
}

// answered repeats a request while nobody is there to take it, as for a moment after a
// cluster has made a stream. It returns the first answer, which may be an error.
func answered[T any](t *testing.T, ask func() (T, error)) (answer T, err error) {
	t.Helper()
	eventually(t, func() error {
		answer, err = ask()
		if errors.Is(err, natsgo.ErrNoResponders) {
			return err
		}
		return nil
	})
	return answer, err
}

func (js natsClient) stream(t *testing.T, name string) jetstream.Stream {
	t.Helper()
	stream, err := answered(t, func() (jetstream.Stream, error) { return js.Stream(t.Context(), name) })
	must(t, err)
	return stream
}

func (js natsClient) reconfigure(t *testing.T, name string, change func(*jetstream.StreamConfig)) {
	t.Helper()
	config := js.stream(t, name).CachedInfo().Config
	change(&config)
	_, err := js.UpdateStream(t.Context(), config)
	must(t, err)
}

// messages returns all but the spare one.
func (js natsClient) messages(t *testing.T, name string) (messages []*jetstream.RawStreamMsg) {
	t.Helper()
	stream := js.stream(t, name)
	for seq := range stream.CachedInfo().State.LastSeq {
		m, err := answered(t, func() (*jetstream.RawStreamMsg, error) { return stream.GetMsg(t.Context(), seq+1) })
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			if must(t, err); m.Subject != name+".log.spare.room" {
				messages = append(messages, m)
			}
		}
	}
	return messages
}

// random matches an epoch or a nonce, once digests and positions are out of the way.
var random = regexp.MustCompile(`\b[0-9a-f]{16}\b`)

// wantStream checks the subject and data of every message but the barrier.
func (js natsClient) wantStream(t *testing.T, name string, want ...string) {
	t.Helper()
	var got []string
	for _, m := range js.messages(t, name) {
		if m.Subject != name+".sync" {
			got = append(got, random.ReplaceAllString(m.Subject, "EPOCH")+" "+string(m.Data))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the stream holds %q, want %q", got, want)
	}
}

func TestNATS(t *testing.T) {
	t.Parallel()
	c := servers.NATS(t, servers.Config{Settings: "max_payload: 256KB"})
	js := newNATSClient(t, c)

	t.Run("Layout", func(t *testing.T) {
		store := openStore(t, c.URL("layout"))
		seg := openLog(t, store)
		name := "layout.name." + logDigest + ".EPOCH log"
		js.wantStream(t, "layout", "layout.log.EPOCH.rec ", name)

		first := put(t, seg, 0, "a")
		put(t, seg, first, "b")
		if m := js.messages(t, "layout"); m[1].Header.Get("Syncgen-Birth") != fmt.Sprint(m[0].Sequence) || m[3].Sequence-m[0].Sequence != uint64(first) {
			t.Errorf("position %d is at %d, and the birth at %d with header %v", first, m[3].Sequence, m[0].Sequence, m[1].Header)
		}
		must(t, seg.Truncate(t.Context(), first))
		js.wantStream(t, "layout", name, "layout.log.EPOCH.rec b", fmt.Sprint("layout.log.EPOCH.cut ", first))

		must(t, store.Delete(t.Context(), "log"))
		if m := js.messages(t, "layout"); len(m) != 1 {
			t.Errorf("%d messages are left, want one barrier", len(m))
		}

		js.reconfigure(t, "layout", func(c *jetstream.StreamConfig) { c.Metadata["syncgen.format"] = "2" })
		wantRefusal(t, c.URL("layout"), "upgrade the program")
	})

	t.Run("OwnConnection", func(t *testing.T) {
		subscriptions := js.Conn().NumSubscriptions()
		store, err := nats.New(t.Context(), js.Conn(), nats.WithStream("own"), nats.WithReplicas(1), nats.AcceptLoss())
		must(t, err)
		writeAndFollow(t, store)
		must(t, store.Close())
		js.stream(t, "own")
		if n := js.Conn().NumSubscriptions(); n > max(subscriptions, 1) { // one is for the library's requests
			t.Errorf("%d subscriptions are left", n)
		}
	})

	t.Run("UnfitStreams", func(t *testing.T) {
		wantRefusal(t, c.URL("a.b"), "ASCII letters")
		wantRefusal(t, c.URL("many")+"&replicas=3", "replicas")

		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "foreign"})
		must(t, err)
		wantRefusal(t, c.URL("foreign"), "not made by syncgen")

		openStore(t, c.URL("forgetful"))
		js.reconfigure(t, "forgetful", func(c *jetstream.StreamConfig) { c.MaxAge = patience })
		wantRefusal(t, c.URL("forgetful"), "would drop records")

		for name, weaken := range map[string]func(*jetstream.StreamConfig){
			"memory": func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
			"async":  func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		} {
			openStore(t, c.URL(name))
			config := js.stream(t, name).CachedInfo().Config
			must(t, js.DeleteStream(t.Context(), name))
			weaken(&config)
			_, err := js.CreateStream(t.Context(), config)
			must(t, err)
			wantRefusal(t, c.URL(name), "would lose records in a crash")
		}
	})

	// The new stream repeats the old one's sequences exactly.
	t.Run("RecreatedStream", func(t *testing.T) {
		old := openLog(t, openStore(t, c.URL("recreated")))
		must(t, js.DeleteStream(t.Context(), "recreated"))
		wantFenced(t, old, openLog(t, openStore(t, c.URL("recreated"))))
	})

	t.Run("InterruptedDelete", func(t *testing.T) {
		store := openStore(t, c.URL("half"))
		old := openLog(t, store)
		name := js.messages(t, "half")[1].Subject
		_, err := js.PublishMsg(t.Context(), &natsgo.Msg{Subject: name, Header: natsgo.Header{"Syncgen-Deleted": {"true"}, "Nats-Rollup": {"sub"}}})
		must(t, err)
		if names, err := store.List(t.Context()); err != nil || len(names) > 0 {
			t.Errorf("List = %q, %v", names, err)
		}
		wantFenced(t, old, openLog(t, store))
		js.wantStream(t, "half", "half.log.EPOCH.rec ", "half.name."+logDigest+".EPOCH log", "half.log.EPOCH.rec new")
	})

	t.Run("InterruptedTruncate", func(t *testing.T) {
		seg := openLog(t, openStore(t, c.URL("unpurged")))
		at := []segment.Position{0}
		for i := range 40 { // more than two pages
			at = append(at, put(t, seg, at[i], strings.Repeat("x", seg.MaxRecordSize())))
		}
		put(t, seg, at[40], "kept")
		subject := strings.TrimSuffix(js.messages(t, "unpurged")[0].Subject, "rec") + "cut"
		_, err := js.Publish(t.Context(), subject, fmt.Append(nil, at[40]))
		must(t, err)
		wantLog(t, seg, "kept")

		must(t, seg.Truncate(t.Context(), at[1]))
		if n := js.stream(t, "unpurged").CachedInfo().State.Msgs; n != 5 {
			t.Errorf("%d messages are left, want a name, a record, a cut, a barrier and the spare", n)
		}
	})

	// This is also how a replica can look while it catches up.
	t.Run("RecordsMissingWithNoCut", func(t *testing.T) {
		seg := openLog(t, openStore(t, c.URL("holed")))
		first := put(t, seg, 0, "a")
		put(t, seg, put(t, seg, first, "b"), "c")
		messages := js.messages(t, "holed")
		last := messages[len(messages)-1]
		must(t, js.stream(t, "holed").Purge(t.Context(), jetstream.WithPurgeSubject(last.Subject), jetstream.WithPurgeSequence(last.Sequence)))
		for _, after := range []segment.Position{0, first} {
			_, err := read(t.Context(), seg, after)
			wantError(t, "Read", err, segment.ErrCorrupt)
		}
	})

	t.Run("ReadsWithoutWriting", func(t *testing.T) {
		seg := openLog(t, openStore(t, c.URL("cheap")))
		first := put(t, seg, 0, "a")
		_, err := seg.Tail(t.Context()) // leaves a gap in the sequences
		must(t, err)
		last := put(t, seg, first, "b")
		before := js.stream(t, "cheap").CachedInfo().State.LastSeq
		for _, after := range []segment.Position{0, first, last} {
			_, err := read(t.Context(), seg, after)
			must(t, err)
		}
		if now := js.stream(t, "cheap").CachedInfo().State.LastSeq; now != before {
			t.Errorf("reading has stored %d messages", now-before)
		}
	})

	t.Run("ExchangeSuffices", func(t *testing.T) { exchangeSuffices(t, c, 3) })

	// The feed proves that unconditional records have no gap, which else takes a barrier.
	t.Run("FeedSparesBarriers", func(t *testing.T) {
		store := openStore(t, c.URL("fed"))
		seg := openLog(t, store)
		first, _ := exchange(t, seg, 0, "a")
		_, err := seg.Tail(t.Context()) // leaves a gap in the sequences
		must(t, err)
		exchange(t, seg, 0, "b")
		before := js.stream(t, "fed").CachedInfo().State.LastSeq
		if got, err := read(t.Context(), seg, first); err != nil || len(got) != 1 || js.stream(t, "fed").CachedInfo().State.LastSeq != before {
			t.Errorf("Read = %q, %v, or has stored a message", got, err)
		}
	})

	t.Run("GapInTheFeed", func(t *testing.T) {
		d := newDetour(t, c)
		first, _ := exchange(t, d.far, 0, "a")
		d.proxy.Cut()
		exchange(t, d.direct, 0, "missed")
		d.proxy.Drop()
		d.proxy.Mend()
		eventually(t, func() error { _, err := d.far.Tail(t.Context()); return err })
		if _, got := exchange(t, d.far, first-1, "c"); !slices.Equal(got, []string{"a"}) {
			t.Errorf("Exchange returned %q, want only what precedes the gap", got)
		}
		wantLog(t, d.far, "a", "missed", "c")
	})

	// A poll fetches no record that it has confirmed before.
	t.Run("PollsAreLight", func(t *testing.T) {
		conn := newNATSClient(t, c).Conn()
		store, err := nats.New(t.Context(), conn, nats.WithStream("polled"), nats.AcceptLoss())
		must(t, err)
		defer store.Close()
		seg, writer := openLog(t, store), openLog(t, openStore(t, c.URL("polled")))
		var tail segment.Position
		for range 2 {
			tail = put(t, writer, tail, strings.Repeat("x", 100_000))
			before := conn.Stats().InBytes
			for range 2 {
				if got, err := seg.(segment.Poller).PollTail(t.Context()); err != nil || got != tail {
					t.Fatalf("PollTail = %d, %v; want %d", got, err, tail)
				}
			}
			if n := conn.Stats().InBytes - before; n > 150_000 {
				t.Errorf("two polls fetched %d bytes", n)
			}
		}
	})

	// A reply that is only far away is not asked for again.
	t.Run("NoResendsOnALongLink", func(t *testing.T) {
		writer, want := openLog(t, openStore(t, c.URL("distant"))), slices.Repeat([]string{strings.Repeat("x", 250_000)}, 4)
		for _, data := range want {
			put(t, writer, segment.Any, data)
		}
		proxy := servers.NewProxy(t, c.Addrs()[0])
		conn := newNATSClientAt(t, proxy.Addr()).Conn()
		store, err := nats.New(t.Context(), conn, nats.WithStream("distant"))
		must(t, err)
		defer store.Close()
		seg := openLog(t, store)
		proxy.Limit(10_000_000 / 8)
		proxy.Delay(100 * time.Millisecond)
		wantLog(t, seg, want...)
		if n := conn.Stats().InBytes; n > 1_600_000 { // a busy machine may delay the server once
			t.Errorf("reading 1,000,000 bytes took %d", n)
		}
	})

	t.Run("Limits", func(t *testing.T) {
		seg := openLog(t, openStore(t, c.URL("small")))
		largest := strings.Repeat("x", seg.MaxRecordSize())
		put(t, seg, segment.Any, largest)
		wantLog(t, seg, largest)

		js.reconfigure(t, "small", func(c *jetstream.StreamConfig) { c.MaxBytes = 1 << 20 })
		fillUp(t, seg)
	})
}

func TestNATSCredentials(t *testing.T) {
	t.Parallel()
	certs := newCerts(t)
	c := servers.NATS(t, servers.Config{Settings: fmt.Sprintf(`
		tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true}
		authorization {users: [{user: app, password: "p/%[3]s", permissions: {
			publish: ["app.name.>", "app.log.>", "app.sync", "$JS.API.STREAM.INFO.app", "$JS.API.STREAM.CREATE.app", "$JS.API.STREAM.PURGE.app", "$JS.API.DIRECT.GET.app"]
			subscribe: ["app.news.*", "_INBOX.>"]
		}}]}`, certs.cert, certs.key, password)})
	as := func(password string) string {
		return strings.Replace(c.URL("app"), "://", "://app:"+password+"@", 1)
	}
	wantRefusal(t, as("p%2F"+password), "certificate")
	wantRefusal(t, as(password)+certs.params(), "Authorization Violation")

	store := openStore(t, strings.Replace(as("p%2F"+password), "nats://", "tls://", 1)+certs.params())
	writeAndFollow(t, store)
	must(t, store.Delete(t.Context(), "log"))
}

// TestNATSCluster has writers on a cluster, which turns away a message while another
// with the same expectation is in flight.
func TestNATSCluster(t *testing.T) {
	t.Parallel()
	c := servers.NATS(t, servers.Config{Nodes: 3})
	exchangeSuffices(t, c, 3)
	writeAndFollow(t, openStore(t, "nats://"+strings.Join(c.Addrs(), ",nats://")+"?accept_loss=true"))
}

// A cluster places no stream on a server that it has yet to hear from, as when all have just started.
func TestNATSClusterThatIsStarting(t *testing.T) {
	t.Parallel()
	c := servers.NATS(t, servers.Config{Nodes: 3})
	c.Kill(2)
	for node := range 2 {
		c.Kill(node)
		c.Restart(node)
	}
	js := newNATSClient(t, c)
	eventually(t, func() error {
		_, err := js.CreateStream(within(t, time.Second), jetstream.StreamConfig{Name: "probe", Replicas: 3})
		if !strings.Contains(fmt.Sprint(err), "no suitable peers") {
			return fmt.Errorf("the cluster does not miss a server: %w", err)
		}
		return nil
	})

	opened := make(chan error, 1)
	go func() {
		store, err := backends.Open(t.Context(), c.URLVia("early", c.Addrs()[0]))
		if err == nil {
			err = store.Close()
		}
		opened <- err
	}()
	c.Restart(2)
	must(t, <-opened)
	if replicas := js.stream(t, "early").CachedInfo().Config.Replicas; replicas != 3 {
		t.Errorf("the stream has %d replicas, want 3", replicas)
	}
}
