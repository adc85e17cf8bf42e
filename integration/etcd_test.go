package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/syncgen/syncgen/backends/etcd"
	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An etcdClient looks behind a store's back.
type etcdClient struct{ *clientv3.Client }

func newEtcdClient(t *testing.T, c *servers.Cluster, secure *tls.Config) etcdClient {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: c.Addrs(), TLS: secure, Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return etcdClient{client}
}

// wantKeys checks the keys under a prefix and their values against patterns.
func (c etcdClient) wantKeys(t *testing.T, prefix string, patterns ...string) {
	t.Helper()
	resp, err := c.Get(t.Context(), prefix, clientv3.WithPrefix())
	must(t, err)
	var got []string
	for _, kv := range resp.Kvs {
		got = append(got, fmt.Sprintf("%s=%.40s", kv.Key[len(prefix):], kv.Value))
	}
	if !slices.EqualFunc(got, patterns, func(text, pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(pattern, "RANDOM", "[0-9a-f]{16}") + "$").MatchString(text)
	}) {
		t.Fatalf("%s holds %q, want %q", prefix, got, patterns)
	}
}

func (c etcdClient) compactHistory(t *testing.T) {
	t.Helper()
	resp, err := c.Put(t.Context(), "elsewhere", "")
	must(t, err)
	_, err = c.Compact(t.Context(), resp.Header.Revision, clientv3.WithCompactPhysical())
	must(t, err)
}

func TestEtcd(t *testing.T) {
	t.Parallel()
	c := servers.Etcd(t, servers.Config{})
	client := newEtcdClient(t, c, nil)

	t.Run("Layout", func(t *testing.T) {
		store := openStore(t, c.URL("layout"))
		seg := openLog(t, store)
		name := "names/" + logDigest + "=RANDOM log"
		last := put(t, seg, segment.Any, strings.Repeat("x", 0x1001))
		last = put(t, seg, last, "a")
		client.wantKeys(t, "layout/", "format=1",
			"logs/RANDOM/blob/RANDOM=x+",
			"logs/RANDOM/cut=0{16}",
			fmt.Sprintf("logs/RANDOM/head=%016x", last),
			"logs/RANDOM/pin/0=", "logs/RANDOM/pin/1=",
			fmt.Sprintf("logs/RANDOM/rec/%016x=ia", last),
			"logs/RANDOM/slot/[1-3]?[0-9a-f]=b\x00\x00\x10\x01RANDOM",
			name)

		for range 40 { // so that some move from their slots
			last = put(t, seg, segment.Any, strings.Repeat("x", 5000))
		}
		must(t, seg.Truncate(t.Context(), last))
		client.wantKeys(t, "layout/", "format=1", fmt.Sprintf("logs/RANDOM/cut=%016x", last), "logs/RANDOM/head=", "logs/RANDOM/pin/0=", "logs/RANDOM/pin/1=", name)

		must(t, store.Delete(t.Context(), "log"))
		client.wantKeys(t, "layout/", "format=1")

		_, err := client.Put(t.Context(), "layout/format", "2")
		must(t, err)
		wantRefusal(t, c.URL("layout"), "upgrade the program")
	})

	t.Run("OwnClient", func(t *testing.T) {
		store, err := etcd.New(t.Context(), client.Client, etcd.WithPrefix("own/"))
		must(t, err)
		writeAndFollow(t, store)
		must(t, store.Close())
		client.wantKeys(t, "own/format", "=1")
	})

	t.Run("NestedPrefixes", func(t *testing.T) {
		outer := openStore(t, c.URL("outer"))
		openLog(t, openStore(t, c.URL("outer/names")))
		if names, err := outer.List(t.Context()); err != nil || len(names) > 0 {
			t.Errorf("List = %q, %v", names, err)
		}
	})

	t.Run("RecreatedPrefix", func(t *testing.T) {
		old := openLog(t, openStore(t, c.URL("recreated")))
		_, err := client.Delete(t.Context(), "recreated/", clientv3.WithPrefix())
		must(t, err)
		wantFenced(t, old, openLog(t, openStore(t, c.URL("recreated"))))
	})

	// Others' writes leave a gap in the positions that is wider than a page.
	t.Run("BusyCluster", func(t *testing.T) {
		seg := openLog(t, openStore(t, c.URL(namespace())))
		put(t, seg, 0, "a")
		inParallel(t, 4200, 64, func(int) error { _, err := client.Put(t.Context(), "elsewhere", ""); return err })
		last := put(t, seg, put(t, seg, segment.Any, "b"), "c")
		wantLog(t, seg, "a", "b", "c")
		must(t, seg.Truncate(t.Context(), last-1))
		wantLog(t, seg, "c")
	})

	t.Run("ExchangeSuffices", func(t *testing.T) { exchangeSuffices(t, c, 3) })
	t.Run("MoreWritersThanSlots", func(t *testing.T) { exchangeSuffices(t, c, 80) })

	// A log of the first release has no pins, or its cut was moved without them.
	t.Run("StalePins", func(t *testing.T) {
		seg := openLog(t, openStore(t, c.URL("stale")))
		put(t, seg, put(t, seg, 0, "a"), "b")
		resp, err := client.Get(t.Context(), "stale/logs/", clientv3.WithPrefix())
		must(t, err)
		cut := resp.Kvs[0]
		pins := strings.TrimSuffix(string(cut.Key), "cut") + "pin/"
		_, err = client.Txn(t.Context()).Then(clientv3.OpDelete(pins+"1"), clientv3.OpPut(string(cut.Key), string(cut.Value))).Commit()
		must(t, err)
		wantLog(t, seg, "a", "b")
		_, err = client.Delete(t.Context(), pins, clientv3.WithPrefix())
		must(t, err)
		must(t, seg.Truncate(t.Context(), 1))
		wantLog(t, seg, "b")
	})

	t.Run("HistoryCompaction", func(t *testing.T) {
		d := newDetour(t, c)
		var tail segment.Position
		for range 10 { // more than a page
			tail = put(t, d.direct, tail, strings.Repeat("x", d.direct.MaxRecordSize()))
		}
		records := 0
		for _, err := range d.far.Read(t.Context(), 0) {
			must(t, err)
			records++
			client.compactHistory(t)
		}
		if records != 10 {
			t.Errorf("read %d records", records)
		}

		// A watch that resumes after this has lost its place.
		must(t, d.far.Wait(t.Context(), 0))
		d.proxy.Cut()
		put(t, d.direct, tail, "missed")
		client.compactHistory(t)
		d.proxy.Drop()
		d.proxy.Mend()
		eventually(t, func() error { return d.far.Wait(t.Context(), tail) })
		if got, err := read(t.Context(), d.far, tail); err != nil || !slices.Equal(got, []string{"missed"}) {
			t.Errorf("Read = %q, %v", got, err)
		}
	})
}

func TestEtcdFilledByOthers(t *testing.T) {
	t.Parallel()
	c := servers.Etcd(t, servers.Config{Settings: "quota-backend-bytes: 2000000\nbackend-batch-limit: 1"})
	client, store := newEtcdClient(t, c, nil), openStore(t, c.URL("full"))
	seg := openLog(t, store)
	at, want := []segment.Position{0}, []string{}
	for i := range 12 {
		want = append(want, fmt.Sprintf("%-*d", i%2*5000, i))
		at = append(at, put(t, seg, []segment.Position{at[i], segment.Any}[i%3%2], want[i]))
	}
	filler, err := store.Open(t.Context(), "filler")
	must(t, err)
	put(t, filler, 0, strings.Repeat("x", 100<<10))

	// Another user of the cluster takes the rest, while this store has some allowance left.
	put(t, filler, segment.Any, "")
	for err == nil {
		_, err = client.Put(t.Context(), "elsewhere", strings.Repeat("x", 100<<10))
	}
	wantError(t, "Put", err, rpctypes.ErrNoSpace)
	_, err = filler.Append(t.Context(), segment.Any, nil)
	wantError(t, "Append", err, segment.ErrRejected)
	fillUp(t, filler)

	truncate := func(through int) {
		t.Helper()
		must(t, seg.Truncate(t.Context(), at[through]))
		other := openLog(t, openStore(t, c.URL("full")))
		wantLog(t, other, want[through:]...)
		for i, after := range at[1:] {
			if got, err := read(t.Context(), other, after); i+1 < through {
				wantError(t, "Read", err, segment.ErrTruncated)
			} else if err != nil || !slices.Equal(got, want[i+1:]) {
				t.Fatalf("truncated through record %d, and read %.5q, %v after record %d", through, got, err, i+1)
			}
		}
	}
	for _, through := range []int{1, 2, 2, 5, 6, 9} {
		truncate(through)
	}
	must(t, store.Delete(t.Context(), "filler"))

	// This is what an operator does next.
	revision, err := client.Get(t.Context(), "full/format")
	must(t, err)
	_, err = client.Compact(t.Context(), revision.Header.Revision, clientv3.WithCompactPhysical())
	must(t, err)
	_, err = client.Defragment(t.Context(), c.Addrs()[0])
	must(t, err)
	_, err = client.AlarmDisarm(t.Context(), &clientv3.AlarmMember{})
	must(t, err)
	last, got := exchange(t, seg, at[7], "later")
	if at, want = append(at, last), append(want, "later"); len(got) > 0 {
		t.Errorf("Exchange skipped to %.5q", got)
	}
	truncate(9)
	truncate(13)
	client.wantKeys(t, "full/logs/", "RANDOM/cut=RANDOM", "RANDOM/head=", "RANDOM/pin/0=", "RANDOM/pin/1=")
}

func TestEtcdSaysWhyItCannotConnect(t *testing.T) {
	t.Parallel()
	certs := newCerts(t)
	secure := servers.Etcd(t, servers.Config{Settings: fmt.Sprintf("client-transport-security: {cert-file: %q, key-file: %q}", certs.cert, certs.key)})
	plain, closed := servers.Etcd(t, servers.Config{}), servers.Etcd(t, servers.Config{})
	closed.Kill(0)
	urls := []string{secure.URL("a") + "&tls=true", secure.URL("a"), plain.URL("a") + "&tls=true", closed.URL("a")}
	reasons := []string{"certificate signed by unknown authority", "add tls=true", "handshake", "connection refused"}
	inParallel(t, len(urls), len(urls), func(i int) error {
		if _, err := etcd.Open(t.Context(), urls[i]); err == nil || !strings.Contains(err.Error(), reasons[i]) {
			return fmt.Errorf("got error %w, want one with %q", err, reasons[i])
		}
		return nil
	})
	// One member that answers is enough.
	writeAndFollow(t, openStore(t, plain.URLVia("a", closed.Addrs()[0], plain.Addrs()[0])))
}

func TestEtcdCredentials(t *testing.T) {
	t.Parallel()
	certs := newCerts(t)
	c := servers.Etcd(t, servers.Config{Settings: fmt.Sprintf(
		"bcrypt-cost: 4\nauth-token-ttl: 1\nclient-transport-security: {cert-file: %q, key-file: %q, trusted-ca-file: %[1]q}", certs.cert, certs.key)})
	secure, err := transport.TLSInfo{CertFile: certs.cert, KeyFile: certs.key, TrustedCAFile: certs.cert}.ClientConfig()
	must(t, err)
	admin := newEtcdClient(t, c, secure)
	for user, permission := range map[string]clientv3.PermissionType{
		"root": clientv3.PermissionType(clientv3.PermReadWrite), "writer": clientv3.PermissionType(clientv3.PermReadWrite), "reader": clientv3.PermissionType(clientv3.PermRead),
	} {
		_, err = admin.UserAdd(t.Context(), user, "p/"+password)
		must(t, err)
		_, err = admin.RoleAdd(t.Context(), user)
		must(t, err)
		_, err = admin.RoleGrantPermission(t.Context(), user, "app/", "app0", permission)
		must(t, err)
		_, err = admin.UserGrantRole(t.Context(), user, user)
		must(t, err)
	}
	_, err = admin.AuthEnable(t.Context())
	must(t, err)
	as := func(user, password string) string {
		return strings.Replace(c.URL("app"), "://", "://"+user+":"+password+"@", 1) + certs.params()
	}

	wantRefusal(t, as("writer", password), "authentication failed")
	writeAndFollow(t, openStore(t, as("writer", "p%2F"+password)))
	reader := openLog(t, openStore(t, as("reader", "p%2F"+password)))
	wantLog(t, reader, "news")
	_, err = reader.Append(t.Context(), segment.Any, nil)
	wantError(t, "Append", err, segment.ErrRejected)

	// One follower keeps a stream of watches open while its token expires. Another
	// must still be woken, although it cannot ask the server anything.
	proxy := servers.NewProxy(t, c.Addrs()[0])
	store := openStore(t, strings.Replace(as("writer", "p%2F"+password), c.Addrs()[0], proxy.Addr(), 1))
	old, err := store.Open(t.Context(), "old")
	must(t, err)
	wantError(t, "Wait", old.Wait(within(t, 3*time.Second), 0), context.DeadlineExceeded)
	wantPushes(t, detour{proxy: proxy, far: openLog(t, store), direct: openLog(t, openStore(t, as("writer", "p%2F"+password)))})
}
