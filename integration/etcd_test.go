package integration

import (
	"crypto/tls"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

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
			fmt.Sprintf("logs/RANDOM/rec/%016x=ia", last),
			"logs/RANDOM/slot/[0-9a-f]=b\x00\x00\x10\x01RANDOM",
			name)

		for range 40 { // so that some move from their slots
			last = put(t, seg, segment.Any, strings.Repeat("x", 5000))
		}
		must(t, seg.Truncate(t.Context(), last))
		client.wantKeys(t, "layout/", "format=1", fmt.Sprintf("logs/RANDOM/cut=%016x", last), "logs/RANDOM/head=", name)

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

func TestEtcdQuota(t *testing.T) {
	t.Parallel()
	c := servers.Etcd(t, servers.Config{Settings: "quota-backend-bytes: 2000000\nbackend-batch-limit: 1"})
	fillUp(t, openLog(t, openStore(t, c.URL(namespace()))))
}

func TestEtcdCredentials(t *testing.T) {
	t.Parallel()
	certs := newCerts(t)
	c := servers.Etcd(t, servers.Config{Settings: fmt.Sprintf(
		"bcrypt-cost: 4\nclient-transport-security: {cert-file: %q, key-file: %q, trusted-ca-file: %[1]q}", certs.cert, certs.key)})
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
}
