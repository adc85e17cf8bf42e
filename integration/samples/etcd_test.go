package samples

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/syncgen/syncgen/integration/internal/servers"
)

type etcdDump struct {
	Revision int64
	Keys     []struct {
		Key               string
		Created, Modified int64
		Value             []byte
	}
}

// loadEtcd gives each key its old revisions, since positions are made of those.
// It commits one transaction for each revision of the dump.
func loadEtcd(t *testing.T, sample string) string {
	t.Helper()
	ctx, dump := t.Context(), readJSON[etcdDump](t, sample+".json")
	server := servers.Etcd(t, servers.Config{})
	client, err := clientv3.New(clientv3.Config{Endpoints: server.Addrs(), Logger: zap.NewNop()})
	must(t, err)
	defer client.Close()

	// A new server is at revision 1.
	for revision := int64(2); revision <= dump.Revision; revision++ {
		// Only a transaction that writes takes a revision, so each puts a key outside the store.
		puts := []clientv3.Op{clientv3.OpPut("filler", "")}
		for _, k := range dump.Keys {
			if revision == k.Created || revision == k.Modified {
				puts = append(puts, clientv3.OpPut(k.Key, string(k.Value)))
			}
		}
		reply, err := client.Txn(ctx).Then(puts...).Commit()
		must(t, err)
		if reply.Header.Revision != revision {
			t.Fatalf("the server is at revision %d, want %d", reply.Header.Revision, revision)
		}
	}
	// The revisions on the way hold values that the keys never had then.
	_, err = client.Compact(ctx, dump.Revision)
	must(t, err)
	return server.URL("syncgen/")
}
