package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A URL is scheme://[user[:password]@]host[:port][,host[:port]…][?parameters].
// The hosts may also be a list of whole URLs, as NATS and etcd write them.
// No error from this file quotes a part of it that could be a password.
type URL struct {
	User, Password string
	Hosts          []string // each with a port
	Params         url.Values
	TLS            *tls.Config // nil unless the parameters ask for it
}

var tlsParams = []string{"tls", "ca", "cert", "key"}

// ParseURL parses a URL that may have the given parameters and those for TLS.
// It exists because net/url takes one host only, and quotes its input in errors.
func ParseURL(raw, scheme, defaultPort string, params ...string) (*URL, error) {
	prefix, rest, _ := strings.Cut(raw, "://")
	if !strings.EqualFold(prefix, scheme) {
		return nil, fmt.Errorf("the URL must start with %s://", scheme)
	}
	rest, err := joinURLs(rest, scheme)
	if err != nil {
		return nil, err
	}
	if err := CheckUserinfo("://" + rest); err != nil {
		return nil, err
	}
	var u URL
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		var userErr, passwordErr error
		u.User, userErr = url.PathUnescape(user)
		u.Password, passwordErr = url.PathUnescape(password)
		if userErr != nil || passwordErr != nil {
			return nil, errors.New("write % as %25 in the URL's user name and password")
		}
		rest = rest[at+1:]
	}

	hosts, query, _ := strings.Cut(rest, "?")
	for host := range strings.SplitSeq(strings.TrimSuffix(hosts, "/"), ",") {
		name, port, err := net.SplitHostPort(host)
		if err != nil {
			name, port, err = net.SplitHostPort(host + ":" + defaultPort)
		}
		if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || name == "" || strings.ContainsAny(name, "/# ") {
			return nil, fmt.Errorf("the URL must look like %s://host:port,host:port?name=value", scheme)
		}
		u.Hosts = append(u.Hosts, net.JoinHostPort(name, port))
	}

	if u.Params, err = url.ParseQuery(query); err != nil {
		return nil, errors.New("the URL's parameters are malformed")
	}
	known := slices.Concat(params, tlsParams)
	for name := range u.Params {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown URL parameter %q: the known ones are %s", name, strings.Join(known, ", "))
		}
	}
	if u.TLS, err = TLSConfig(u.Params); err != nil {
		return nil, err
	}
	return &u, nil
}

// joinURLs turns "user@a,scheme://user@b" into "user@a,b".
func joinURLs(list, scheme string) (string, error) {
	urls := regexp.MustCompile(`(?i)/?,\s*`+regexp.QuoteMeta(scheme)+`://`).Split(list, -1)
	userinfo := urls[0][:strings.LastIndex(urls[0], "@")+1]
	for i := 1; i < len(urls); i++ {
		if strings.Contains(urls[i-1], "?") {
			return "", errors.New("in a list of URLs, only the last may have parameters")
		}
		if urls[i] = strings.TrimPrefix(urls[i], userinfo); strings.Contains(urls[i], "@") {
			return "", errors.New("in a list of URLs, the user and password must be those of the first")
		}
	}
	return strings.Join(urls, ","), nil
}

// CheckUserinfo refuses a URL whose password may hold an unescaped delimiter.
// A parser would take pieces of it for a host or a path, and quote them.
func CheckUserinfo(raw string) error {
	_, rest, _ := strings.Cut(raw, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "/?#@") {
		return errors.New("the URL is ambiguous: percent-encode / ? # and @ in its password, and @ elsewhere")
	}
	return nil
}

// TLSConfig reads the parameters tls, ca, cert and key. It returns nil if there
// is none of them.
func TLSConfig(params url.Values) (*tls.Config, error) {
	if !slices.ContainsFunc(tlsParams, params.Has) {
		return nil, nil
	}
	if params.Has("tls") && params.Get("tls") != "true" {
		return nil, errors.New("the URL parameter tls can only be true")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if params.Has("ca") {
		pem, err := os.ReadFile(params.Get("ca"))
		if err != nil {
			return nil, fmt.Errorf("URL parameter ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("URL parameter ca: %s holds no certificate", params.Get("ca"))
		}
	}
	if params.Has("cert") || params.Has("key") {
		cert, err := tls.LoadX509KeyPair(params.Get("cert"), params.Get("key"))
		if err != nil {
			return nil, fmt.Errorf("URL parameters cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}
