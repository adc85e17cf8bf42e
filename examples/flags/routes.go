package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	patience  = 5 * time.Second
	retention = 30 * 24 * time.Hour
	maxRule   = 4 << 10
)

var errBadRequest = errors.New("bad request")

// An endpoint works on one tenant's flags, and returns what to send as JSON.
type endpoint func(ctx context.Context, flags *SharedFlags, r *http.Request) (any, error)

func routes(store segment.Store, tenants *runtime.Registry[*SharedFlags]) *http.ServeMux {
	mux := http.NewServeMux()
	handle := func(pattern string, do endpoint) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), patience)
			defer cancel()
			ctx = runtime.WithActor(ctx, r.Header.Get("From"))
			ctx = runtime.WithIdempotencyKey(ctx, r.Header.Get("Idempotency-Key"))
			fail(w, tenants.Do(ctx, r.PathValue("tenant"), func(flags *SharedFlags) error {
				if err := catchUp(ctx, flags, r); err != nil {
					return err
				}
				answer, err := do(ctx, flags, r)
				if err != nil {
					return err
				}
				return writeJSON(w, answer)
			}))
		})
	}
	handle("PUT /tenants/{tenant}/flags/{flag}", setFlag)
	handle("DELETE /tenants/{tenant}/flags/{flag}", deleteFlag)
	handle("GET /tenants/{tenant}/flags/{flag}", evaluate)
	handle("GET /tenants/{tenant}/flags", list)

	mux.HandleFunc("GET /tenants/{tenant}/events", func(w http.ResponseWriter, r *http.Request) {
		fail(w, tenants.Do(r.Context(), r.PathValue("tenant"), func(flags *SharedFlags) error { return stream(w, flags, r) }))
	})
	mux.HandleFunc("PUT /tenants/{tenant}", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		flags, err := openTenant(ctx, store, r.PathValue("tenant"), runtime.Retain(retention))
		if err == nil {
			err = flags.Close()
		}
		fail(w, err)
	})
	return mux
}

// catchUp waits for the request's Min-Revision, which another replica may have written.
func catchUp(ctx context.Context, flags *SharedFlags, r *http.Request) error {
	revision, err := parseRevision(r.Header.Get("Min-Revision"), 0)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return flags.WaitRevision(ctx, revision)
}

func setFlag(ctx context.Context, flags *SharedFlags, r *http.Request) (any, error) {
	text, readErr := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxRule))
	rule, err := parseRule(string(text))
	if err = cmp.Or(readErr, err); err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return flags.Set(ctx, r.PathValue("flag"), rule)
}

func deleteFlag(ctx context.Context, flags *SharedFlags, r *http.Request) (any, error) {
	return flags.Delete(ctx, r.PathValue("flag"))
}

func evaluate(_ context.Context, flags *SharedFlags, r *http.Request) (any, error) {
	user, err := parseQuery(r)
	if err != nil {
		return nil, err
	}
	return flags.Enabled(r.PathValue("flag"), user), nil
}

func list(ctx context.Context, flags *SharedFlags, r *http.Request) (any, error) {
	query, err := parseQuery(r)
	if err != nil {
		return nil, err
	}
	if query["at"] == "" {
		return ruleTexts(flags.State()), nil
	}
	revision, err := parseRevision(query["at"], 0)
	if err != nil {
		return nil, err
	}
	if revision > flags.Revision() { // Another replica may have written it.
		if err := flags.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	if revision > flags.Revision() {
		return nil, fmt.Errorf("%w: there is no revision %d", errBadRequest, revision)
	}
	state, err := flags.StateAt(ctx, revision)
	return ruleTexts(state), err
}

func ruleTexts(state Flags) map[string]string {
	texts := map[string]string{}
	for flag, rule := range state.Rules {
		texts[flag] = fmt.Sprint(rule)
	}
	return texts
}

// parseQuery refuses what URL.Query would drop in silence, as an answer that ignores
// one of a user's attributes may be wrong.
func parseQuery(r *http.Request) (map[string]string, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	query := map[string]string{}
	for name, all := range values {
		if len(all) > 1 {
			return nil, fmt.Errorf("%w: %q is given more than once", errBadRequest, name)
		}
		query[name] = all[0]
	}
	return query, nil
}

func parseRevision(text string, otherwise uint64) (uint64, error) {
	if text == "" {
		return otherwise, nil
	}
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %q is not a revision", errBadRequest, text)
	}
	return revision, nil
}

func writeJSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e.Encode(v)
}

// fail sends an error, if there is one. After a 503 the client should try again, with
// the same Idempotency-Key.
func fail(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch {
	case err == nil:
		return
	case errors.Is(err, errBadRequest):
		status = http.StatusBadRequest
	case errors.Is(err, runtime.ErrNotFound), errors.Is(err, errNoFlag):
		status = http.StatusNotFound
	case errors.Is(err, runtime.ErrKeyReused):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, runtime.ErrCompacted):
		status = http.StatusGone
	}
	http.Error(w, err.Error(), status)
}
