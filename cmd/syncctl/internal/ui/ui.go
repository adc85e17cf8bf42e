// Package ui is 'syncctl ui': a read-only inspector of a store, for a browser.
//
// Every view is a page that is rendered whole from its URL. The script only fetches that URL
// again, and merges the answer into the page. So nothing runs between requests: a state that
// is being looked at stays in memory, and each request reads its log on from there.
package ui

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

//go:embed static templates
var files embed.FS

// patience bounds the time that a view may take.
const patience = 2 * time.Minute

// Serve serves the inspector on a port of loopback, or any free one for 0, until ctx ends.
// It calls ready with the address to open. The location is the store's, and may hold a password.
func Serve(ctx context.Context, store segment.Store, location string, port int, ready func(address string) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	defer listener.Close()
	secret := rand.Text()
	if err := ready(fmt.Sprintf("http://%s/%s/", listener.Addr(), secret)); err != nil {
		return err
	}

	s := &server{
		store:     store,
		label:     withoutSecrets(location),
		templates: template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*")),
		watches:   &watches{ctx: ctx, store: store},
		listing:   listing{byName: map[string]knownSummary{}},
	}
	defer s.watches.close()
	web := &http.Server{Handler: guard(secret, s.routes()), ReadHeaderTimeout: patience}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type server struct {
	store     segment.Store
	label     string
	templates *template.Template
	watches   *watches
	listing   listing
}

// routes puts all views at one level, so that links are relative and need not hold the secret.
func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/static/", http.FileServerFS(files))
	mux.Handle("/{$}", s.view("states", s.showStates))
	mux.Handle("/value", s.view("value", s.ofState(showValue)))
	mux.Handle("/history", s.view("history", s.ofState(showHistory)))
	mux.Handle("/diff", s.view("diff", s.ofState(showDiff)))
	mux.Handle("/schemas", s.view("schemas", s.ofState(showSchemas)))
	mux.Handle("/health", s.view("health", s.ofState(showHealth)))
	return mux
}

// view returns a handler that has fill complete a page, and renders that or the failure.
func (s *server) view(name string, fill func(context.Context, *page) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		p := &page{View: name, Store: s.label, Query: r.URL.Query(), Status: live}
		code := http.StatusOK
		if err := fill(ctx, p); err != nil {
			p.fail(err)
			code = p.Failure.code
		}
		var body bytes.Buffer
		if err := s.templates.ExecuteTemplate(&body, "page", p); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(code)
		_, _ = body.WriteTo(w) // It fails only if the browser has gone.
	}
}

// ofState gives a view the state that the URL names, with its log read to the end.
func (s *server) ofState(fill func(context.Context, *page, *watch) error) func(context.Context, *page) error {
	return func(ctx context.Context, p *page) error {
		return s.watches.use(ctx, parseName(p.Query.Get("name")), func(w *watch) error {
			p.State = summarize(w.log)
			return fill(ctx, p, w)
		})
	}
}
