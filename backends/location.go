package backends

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime/segment"
)

// urlPattern matches a URL with what often surrounds it: white space, quotes from
// an environment file, JDBC's prefix, and a client's name as in mysql+pymysql://.
var urlPattern = regexp.MustCompile(`(?s)^[\s\x{FEFF}]*(["']?)(?i:jdbc:)?([A-Za-z][A-Za-z0-9.-]*)(\+[\w+.-]+)?://(.*?)\s*$`)

// splitURL returns a URL's scheme, in lower case, and what follows "://".
func splitURL(location string) (scheme, rest string, ok bool) {
	match := urlPattern.FindStringSubmatch(location)
	if match == nil {
		return "", "", false
	}
	quote, scheme, client := match[1], strings.ToLower(match[2]), match[3]
	if !strings.HasPrefix(scheme, "postgres") && scheme != "mysql" && scheme != "mariadb" {
		scheme += client // which may ask for something, as in nats+tls://
	}
	rest, ok = strings.CutSuffix(match[4], quote)
	return scheme, rest, ok
}

// A mistake is a kind of text that was hardly meant as a folder's path. Making a
// folder of it would quietly give each machine a state of its own.
type mistake struct {
	pattern *regexp.Regexp
	cause   string
}

// unfinished matches text that a shell, a template or an editor has left so.
var unfinished = []mistake{
	{regexp.MustCompile(`\$[{(A-Za-z_]|%[A-Za-z_]\w{2,}%|\{\{|^<.*>$`), "it holds a variable or a placeholder that nothing has filled in"},
	{regexp.MustCompile(`^~`), "it starts with ~, which only a shell expands: give the whole path"},
	{regexp.MustCompile(`^[\s\p{Z}\x{FEFF}]|[\s\p{Z}]$|\p{Cc}`), "it starts or ends with white space, or holds a line break or a control character"},
	{regexp.MustCompile("^[\"'`‘“]"), "it starts with a quote"},
}

// addresses matches the ways to name a server that are no URL.
var addresses = []mistake{
	{regexp.MustCompile(`^[A-Za-z_]\w*=["']?[\w+:]+://`), "it starts with a variable's name: give only the URL"},
	{regexp.MustCompile(`(?i)://|^(mem|file|postgres|postgresql|mysql|mariadb|nats|etcd)(:/|:$|:\\|//)`), "it is a malformed URL"},
	{regexp.MustCompile(`^[^/\\]*=|\s(host|dbname|password)=`), "it is a list of connection settings: write them as a URL"},
	{regexp.MustCompile(`^[^/\\]*@`), "it is a connection string without a scheme such as postgres://"},
	{regexp.MustCompile(`(?i)^([\w.-]*:\d+|\[[^/]*\](:\d+)?|\d+(\.\d+){3}|localhost)([/,?]|$)`), "it is a server's address without a scheme such as etcd://"},
	{regexp.MustCompile(`^[^/\\]*:`), "it names an unknown kind of store, or lacks the // after its scheme"},
}

// causeOf returns what is wrong with a text, or "".
func causeOf(text string, mistakes []mistake) string {
	for _, m := range mistakes {
		if m.pattern.MatchString(text) {
			return m.cause
		}
	}
	return ""
}

// openPath opens a location that is no URL.
func openPath(ctx context.Context, path string) (segment.Store, error) {
	cause := causeOf(path, unfinished)
	if cause == "" {
		cause = causeOf(path[len(filepath.VolumeName(path)):], addresses)
	}
	return openFolder(ctx, path, cause)
}

// openFileURL opens what follows "file://". The only host is localhost, so
// file://data is a relative path.
func openFileURL(ctx context.Context, escaped string) (segment.Store, error) {
	path, err := url.PathUnescape(escaped)
	if err != nil || path == "" || strings.ContainsAny(escaped, "?#") {
		return nil, errors.New("file:// takes a path, with % ? and # percent-encoded")
	}
	// The first release took this host for a folder too.
	if host, rest, ok := strings.Cut(path, "/"); ok && strings.EqualFold(host, "localhost") && !holdsStore(ctx, path) {
		path = "/" + rest
	}
	if filepath.VolumeName(path[1:]) != "" && path[0] == '/' {
		path = path[1:] // file:///C:/data
	}
	return openFolder(ctx, filepath.FromSlash(path), causeOf(escaped, unfinished))
}

// openFolder refuses a folder that there is cause to doubt, unless it is in use
// already. The error leaves the path out, as that may hold a password.
func openFolder(ctx context.Context, dir, cause string) (segment.Store, error) {
	if cause != "" && !holdsStore(ctx, dir) {
		return nil, errors.New("the store's location is not taken for a folder, because " + cause +
			" (" + known + "; write an unusual path after file://, percent-encoded)")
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
