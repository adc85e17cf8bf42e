package backends

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime/segment"
)

// splitURL returns a URL's scheme, in lower case, and what follows "://". It drops
// what often surrounds a pasted URL: white space, quotes from an environment file,
// JDBC's prefix, and the name of an SQL client, as in mysql+pymysql://.
func splitURL(location string) (scheme, rest string, ok bool) {
	text := strings.TrimSpace(strings.TrimPrefix(location, "\ufeff"))
	for _, quote := range []string{`"`, `'`} {
		if strings.HasPrefix(text, quote) && strings.HasSuffix(text[1:], quote) {
			text = text[1 : len(text)-1]
		}
	}
	prefix, rest, ok := strings.Cut(text, "://")
	prefix = strings.TrimPrefix(strings.ToLower(prefix), "jdbc:")
	// The rest is left to each backend, since net/url takes only one host.
	if u, err := url.Parse(prefix + ":"); !ok || err != nil || u.Scheme != prefix {
		return "", "", false
	}
	switch engine, _, _ := strings.Cut(prefix, "+"); engine {
	case "postgres", "postgresql", "mysql", "mariadb":
		return engine, rest, true
	}
	return prefix, rest, true
}

// checkPlain is the rule for a location that is no URL: it must start with a
// separator or with an ordinary name, and be filled in. Making a folder of a
// mistyped address would quietly give each machine a state of its own.
func checkPlain(path string) error {
	path = filepath.ToSlash(path[len(filepath.VolumeName(path)):])
	first, rest, _ := strings.Cut(path, "/")
	_, notIP := netip.ParseAddr(first)
	switch {
	case strings.Contains(path, "://") || first != "" && strings.HasPrefix(rest, "/"):
		return errors.New("it is a malformed URL")
	case strings.ContainsAny(first, ":@=") || notIP == nil || strings.EqualFold(first, "localhost"):
		return errors.New("it starts like a server's address or connection settings, without a scheme and //")
	case strings.Count(path, "%") > 1:
		return errUnfilled
	}
	return checkFilledIn(path)
}

var errUnfilled = errors.New("it holds a variable or a placeholder that nothing has filled in")

// checkFilledIn refuses a path that a shell, a template or an editor has left unfinished.
func checkFilledIn(path string) error {
	start, _ := utf8.DecodeRuneInString(path)
	switch {
	case strings.ContainsAny(path, "${<"):
		return errUnfilled
	case path != strings.TrimSpace(path) || start == '\ufeff' || strings.ContainsFunc(path, unicode.IsControl):
		return errors.New("it starts or ends with white space, or holds a control character")
	case start == '~':
		return errors.New("it starts with ~, which only a shell expands")
	case start == '`' || unicode.Is(unicode.Quotation_Mark, start):
		return errors.New("it starts with a quote")
	}
	return nil
}

// openFileURL opens what follows "file://". The only host is localhost, so
// file://data is a relative path.
func openFileURL(ctx context.Context, escaped string) (segment.Store, error) {
	path, err := url.PathUnescape(escaped)
	if err != nil || path == "" || strings.ContainsAny(escaped, "?#") {
		return nil, errors.New("file:// takes a path, with % ? and # percent-encoded")
	}
	// A store that lies in a folder named localhost must not be passed over for an empty one.
	if host, rest, ok := strings.Cut(path, "/"); ok && strings.EqualFold(host, "localhost") && !holdsStore(ctx, path) {
		path = "/" + rest
	}
	if filepath.VolumeName(path[1:]) != "" && path[0] == '/' {
		path = path[1:] // file:///C:/data
	}
	return openFolder(ctx, filepath.FromSlash(path), checkFilledIn(escaped))
}

// openFolder refuses a folder whose path is in doubt, unless it is in use already.
// The error leaves the path out, as that may hold a password.
func openFolder(ctx context.Context, dir string, doubt error) (segment.Store, error) {
	if doubt != nil && !holdsStore(ctx, dir) {
		return nil, fmt.Errorf("the store's location is not taken for a folder, because %w (%s; write an unusual path after file://, percent-encoded)", doubt, known)
	}
	return asStore(file.Open(dir))
}

func holdsStore(ctx context.Context, dir string) bool {
	store, err := file.Open(dir)
	if err != nil {
		return false
	}
	defer store.Close()
	names, _ := store.List(context.WithoutCancel(ctx)) // what cannot be read is no store
	return len(names) > 0
}
