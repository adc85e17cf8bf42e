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
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/syncgen/syncgen/backends/etcd"
	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/backends/nats"
	"github.com/syncgen/syncgen/backends/postgres"
	"github.com/syncgen/syncgen/runtime/segment"
)

const known = "use mem://, file://, postgres://, nats://, etcd:// or a folder's path"

var (
	hasScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

	// mistyped matches what was hardly meant as a path. Making a folder of it
	// would quietly give each machine a state of its own.
	mistyped = regexp.MustCompile(`(?i)://|^(mem|file|postgres|postgresql|nats|etcd)(:|//)|(^|\s)(host|dbname|password)=`)
)

// Open returns the store at a location, which is one of
//
//	mem://                                  a new, empty store in this process
//	file:///var/lib/app, or a plain path    a folder
//	postgres://user:password@host/database  see [postgres.Open]; also postgresql://
//	nats://host1,host2                      see [nats.Open]
//	etcd://host1,host2                      see [etcd.Open]
//
// The context covers the opening only. No error holds a password.
func Open(ctx context.Context, location string) (segment.Store, error) {
	match := hasScheme.FindStringSubmatch(location)
	switch {
	case location == "":
		return nil, errors.New("no store is given: " + known)
	case match == nil && mistyped.MatchString(location):
		return nil, errors.New("the store's URL is malformed: " + known)
	case match == nil:
		return asStore(file.Open(location))
	}

	scheme, rest := strings.ToLower(match[1]), location[len(match[0]):]
	switch scheme {
	case "mem":
		if rest != "" {
			return nil, errors.New("nothing may follow mem://, as every such store is a new one")
		}
		return memory.New(), nil
	case "file":
		dir, err := folder(rest)
		if err != nil {
			return nil, err
		}
		return asStore(file.Open(dir))
	case "postgres", "postgresql":
		return asStore(postgres.Open(ctx, scheme+"://"+rest))
	case "nats":
		return asStore(nats.Open(ctx, location))
	case "etcd":
		return asStore(etcd.Open(ctx, location))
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

// folder returns the path in what follows "file://". There is no host part, so
// file://data is a relative path.
func folder(escaped string) (string, error) {
	path, err := url.PathUnescape(escaped)
	if err != nil || path == "" || strings.ContainsAny(escaped, "?#") {
		return "", errors.New("file:// takes a path, with % ? and # percent-encoded")
	}
	if filepath.VolumeName(path[1:]) != "" && path[0] == '/' {
		path = path[1:] // file:///C:/data
	}
	return filepath.FromSlash(path), nil
}
