package ui

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/depot"
	"github.com/syncgen/syncgen/runtime"
)

func TestGuard(t *testing.T) {
	store := memory.New()
	address := must(url.Parse(start(t, store).address))
	other := must(url.Parse(start(t, store).address))
	secret := strings.Trim(address.Path, "/")
	if address.Hostname() != "127.0.0.1" || len(secret) < 26 || other.Path == address.Path {
		t.Errorf("the addresses of two runs are %s and %s", address, other)
	}

	for _, c := range []struct {
		method, host, path string
		want               int
	}{
		{"GET", address.Host, address.Path, 200},
		{"HEAD", "localhost:9000", address.Path + "static/script.js", 200},
		{"GET", "[::1]:9000", "/" + secret, 200},
		{"GET", address.Host, address.Path + "templates/page.html", 404},
		{"GET", address.Host, "/", 403},
		{"GET", address.Host, "/static/script.js", 403},
		{"GET", address.Host, other.Path, 403},
		{"GET", address.Host, "/" + secret[:25] + "/", 403},
		{"GET", address.Host, "/" + secret + "A/", 403},
		{"GET", "example.com", address.Path, 421},
		{"GET", "localhost.example.com:" + address.Port(), address.Path, 421},
		{"GET", "127.0.0.1.example.com", address.Path, 421},
		{"POST", address.Host, address.Path, 405},
		{"DELETE", address.Host, address.Path + "value?name=s", 405},
	} {
		request := must(http.NewRequestWithContext(t.Context(), c.method, "http://"+address.Host+c.path, nil))
		request.Host = c.host
		r := send(request)
		if r.code != c.want || strings.Contains(r.body, secret) {
			t.Errorf("%+v: got %d: %s", c, r.code, r.body)
		}
		policy := r.header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") || r.header.Get("Referrer-Policy") != "no-referrer" {
			t.Errorf("%+v: got the header %v", c, r.header)
		}
	}
}

func TestWithoutSecrets(t *testing.T) {
	for location, want := range map[string]string{
		"/var/lib/app":                           "/var/lib/app",
		"postgres://ann:pw@db:5432/app?schema=x": "postgres://db:5432/app",
		"postgres://db/app?password=pw":          "postgres://db/app",
		"postgres://db/app?password=p@w":         "postgres://",
		"mysql://ann:p?w@db/app":                 "mysql://",
		"mysql://ann:p@/w@db/app":                "mysql://db/app",
		"nats://token@a,b":                       "nats://a,b",
		"etcd://ann:pw@a,etcd://ann:pw@b":        "etcd://b",
	} {
		if got := withoutSecrets(location); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
	}
}

// TestEveryLink follows all links from the first page, in a store that is full of odd text.
func TestEveryLink(t *testing.T) {
	odd := []string{`"><script>alert(1)</script>`, "javascript:alert(1)", "../a b&c=d#e%+", "\n\xff\u202e", `"]["`, " "}
	store := memory.New()
	for i, name := range odd {
		h := must(depot.OpenDepot(t.Context(), store, name, &depot.Depot{}))
		check(h.Rewrite(runtime.WithActor(t.Context(), odd[0]), func(d *depot.Depot) error {
			d.Stock = map[string]int{odd[i]: 1, "": 2}
			d.Shapes = map[string]depot.Shape{odd[i]: &depot.Box{Inside: depot.Ball(2)}, "nil": nil}
			d.Note = map[string]any{odd[i]: []any{odd[0]}}
			return nil
		}))
		check(h.Close())
	}

	in := start(t, store)
	seen, states := map[string]bool{"./": true}, map[string]bool{}
	for due := []string{"./"}; len(due) > 0; due = due[1:] {
		r := in.get(due[0])
		// A link may ask for a part at a revision that lacks it.
		if r.code != http.StatusOK && !strings.Contains(r.body, "Nothing is at this path") {
			t.Errorf("%s: got %d: %s", due[0], r.code, r.text())
		}
		for _, unwanted := range []string{"<script>", `href="javascript`, "ZgotmplZ", "\xff", "\u202e", "hunter2"} {
			if strings.Contains(r.body, unwanted) {
				t.Errorf("%s holds %q", due[0], unwanted)
			}
		}
		for _, match := range links.FindAllStringSubmatch(r.body, -1) {
			if link := html.UnescapeString(match[1]); !seen[link] {
				seen[link], due = true, append(due, link)
				states[parseName(must(url.Parse(link)).Query().Get("name"))] = true
			}
		}
	}
	for _, name := range odd {
		if !states[name] {
			t.Errorf("no link leads to %q", name)
		}
	}
	in.want(link("value", "name", odd[0], "path", "Note", "open", `Note["\"><script>alert(1)</script>"]`), 200,
		"postgres://db/app", `0 "\"><script>alert(1)</script>"`)
}
