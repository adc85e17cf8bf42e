// Package backends opens a store by URL, so that where a state lives can be a
// matter of configuration.
//
// Importing it links every backend's client library. A program that needs one
// backend can import that alone.
package backends

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/syncgen/syncgen/backends/etcd"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/backends/mysql"
	"github.com/syncgen/syncgen/backends/nats"
	"github.com/syncgen/syncgen/backends/postgres"
	"github.com/syncgen/syncgen/runtime/segment"
)

const known = "use mem://, file://, postgres://, mysql://, nats://, etcd:// or a folder's path"

// Open returns the store at a location, which is one of
//
//	mem://                                  a new, empty store in this process
//	file:///var/lib/app, or a plain path    a folder
//	postgres://user:password@host/database  see [postgres.Open]; also postgresql://
//	mysql://user:password@host/database     see [mysql.Open]; also mariadb://
//	nats://host1,host2                      see [nats.Open]; also tls://
//	etcd://host1,host2                      see [etcd.Open]
//
// Text that was hardly meant as a path, such as host:port or $DATABASE_URL, is an
// error unless a folder of that name holds a store already.
//
// The context covers the opening only. No error holds a password.
func Open(ctx context.Context, location string) (segment.Store, error) {
	if location == "" {
		return nil, errors.New("no store is given: " + known)
	}
	scheme, rest, isURL := splitURL(location)
	if !isURL {
		return openFolder(ctx, location, checkPlain(location))
	}
	switch url := scheme + "://" + rest; scheme {
	case "mem":
		if rest != "" {
			return nil, errors.New("nothing may follow mem://, as every such store is a new one")
		}
		return memory.New(), nil
	case "file":
		// White space at the end stays, since a store may lie in a folder whose name has it.
		return openFileURL(ctx, rest+location[len(strings.TrimRight(location, " \t\r\n\f")):])
	case "postgres", "postgresql":
		return asStore(postgres.Open(ctx, url))
	case "mysql", "mysql2", "mariadb":
		return asStore(mysql.Open(ctx, "mysql://"+rest))
	case "nats", "tls":
		return asStore(nats.Open(ctx, url))
	case "etcd":
		return asStore(etcd.Open(ctx, url))
	}
	return nil, fmt.Errorf("unknown kind of store %q: %s", scheme, known)
}

// asStore keeps a nil pointer from becoming an interface that is not nil.
func asStore[S segment.Store](store S, err error) (segment.Store, error) {
	if err != nil {
		return nil, err
	}
	return store, nil
}
