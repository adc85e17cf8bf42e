package ui

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

// policy lets a page load the inspector's own files, and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard passes on the requests that read from under /secret/, with that prefix removed.
//
// The secret keeps out the machine's other users. It is in the path, because a browser
// would send a cookie to every port of the host. The check of the host's name keeps out a
// web page whose own name has been made to resolve to loopback.
func guard(secret string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")

		given, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !isLoopback(r.Host):
			http.Error(w, "The inspector answers only at 127.0.0.1 and localhost. To reach it from afar, use ssh -L.", http.StatusMisdirectedRequest)
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1:
			http.Error(w, "Open the whole address that 'syncctl ui' has printed. Each run has a new one.", http.StatusForbidden)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "The inspector is read-only.", http.StatusMethodNotAllowed)
		case !hasSlash:
			http.Redirect(w, r, "/"+secret+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isLoopback accepts any port, since a tunnel may have its own.
func isLoopback(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	return name == "127.0.0.1" || name == "localhost" || name == "::1"
}

// withoutSecrets returns a store's location without its user, password and parameters.
// A user goes too, because NATS takes one for a token.
func withoutSecrets(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		return location
	}
	rest, parameters, _ := strings.Cut(rest, "?")
	if strings.Contains(parameters, "@") { // Either side of it could be part of a password.
		return scheme + "://"
	}
	return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
}
