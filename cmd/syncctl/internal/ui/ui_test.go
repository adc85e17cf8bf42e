package ui

import (
	"context"
	"errors"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime/segment"
)

// must returns a value, and panics if there is an error.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A readOnly store fails the test if anything is written to it.
type readOnly struct {
	segment.Store
	t *testing.T
}

func (s readOnly) refuse(call string) error {
	s.t.Errorf("the inspector has called %s", call)
	return errors.ErrUnsupported
}

func (s readOnly) Open(context.Context, string) (segment.Segment, error) {
	return nil, s.refuse("Open")
}
func (s readOnly) Delete(context.Context, string) error { return s.refuse("Delete") }

func (s readOnly) Find(ctx context.Context, name string) (segment.Segment, error) {
	return segment.Find(ctx, &faulty.Store{
		Store: s.Store,
		OnAppend: func(context.Context, segment.Segment, segment.Position, []byte) (segment.Position, error) {
			return 0, s.refuse("Append")
		},
		OnTruncate: func(context.Context, segment.Segment, segment.Position) error { return s.refuse("Truncate") },
	}, name)
}

// An inspector is one that runs until its test ends.
type inspector struct {
	t       *testing.T
	address string
}

func start(t *testing.T, store segment.Store) inspector {
	addresses := make(chan string)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		check(Serve(t.Context(), readOnly{store, t}, "postgres://ann:hunter2@db/app?sslpassword=hunter2", 0, func(address string) error {
			addresses <- address
			return nil
		}))
	})
	return inspector{t, <-addresses}
}

// A response is an [http.Response] that has been read.
type response struct {
	code   int
	header http.Header
	body   string
}

func send(r *http.Request) response {
	answer, err := http.DefaultClient.Do(r)
	check(err)
	defer answer.Body.Close()
	return response{answer.StatusCode, answer.Header, string(must(io.ReadAll(answer.Body)))}
}

func (in inspector) get(url string) response {
	return send(must(http.NewRequestWithContext(in.t.Context(), http.MethodGet, in.address+strings.TrimPrefix(url, "./"), nil)))
}

var (
	tags  = regexp.MustCompile(`<[^>]*>`)
	links = regexp.MustCompile(`<a [^>]*href="([^"]*)"[^>]*>([^<]*)`)
)

// text returns the words of the page, with a space for each tag.
func (r response) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(r.body, " "))), " ")
}

// link returns the URL of the first link whose text ends as given, or "".
func (r response) link(text string) string {
	for _, match := range links.FindAllStringSubmatch(r.body, -1) {
		if strings.HasSuffix(html.UnescapeString(match[2]), text) {
			return html.UnescapeString(match[1])
		}
	}
	return ""
}

// want checks a view's status code, and that it shows each text but those that start with "!".
func (in inspector) want(url string, code int, texts ...string) response {
	in.t.Helper()
	r := in.get(url)
	if r.code != code {
		in.t.Errorf("%s: got status %d, want %d: %s", url, r.code, code, r.text())
	}
	for _, text := range texts {
		if words, unwanted := strings.CutPrefix(text, "!"); strings.Contains(r.text(), words) == unwanted {
			in.t.Errorf("%s: want %q in: %s", url, text, r.text())
		}
	}
	return r
}
