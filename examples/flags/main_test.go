package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/syncgen/syncgen/examples/internal/proctest"
	"github.com/syncgen/syncgen/statetest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

func TestFlags(t *testing.T) { statetest.Check(t, OpenFlags, Flags{}, statetest.Runs(20)) }

type replica struct {
	*proctest.Process
	t   *testing.T
	url string
}

func startReplica(t *testing.T, store string) replica {
	p := proctest.Start(t, "-store", store, "-listen", "127.0.0.1:0")
	return replica{p, t, strings.TrimPrefix(p.Line(), "serving ")}
}

// send makes a request, such as "GET /metrics". Headers are names and values in turn.
func (r replica) send(request, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(req)
}

// ask returns the status and the body, or the error.
func (r replica) ask(request, body string, headers ...string) string {
	response, err := r.send(request, body, headers...)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !strings.Contains(got, w) {
			t.Fatalf("got %q, want %q in it", got, w)
		}
	}
}

func TestTwoReplicasAndOneIsKilled(t *testing.T) {
	const flags, writes = "/tenants/acme/flags", 40
	store := t.TempDir()
	a, b := startReplica(t, store), startReplica(t, store)
	contains(t, a.ask("GET "+flags, ""), "404")
	contains(t, a.ask("PUT /tenants/acme", ""), "200")

	contains(t, a.ask("PUT "+flags+"/dark", `plan == "pro" && !false`, "From", "ann", "Idempotency-Key", "first"), "200 1\n")
	contains(t, b.ask("GET "+flags+"/dark?plan=pro", "", "Min-Revision", "1"), "200 true")
	contains(t, b.ask("GET "+flags+"/dark?plan=free", ""), "200 false")
	contains(t, b.ask("PUT "+flags+"/dark", "true", "Idempotency-Key", "first"), "422")
	contains(t, b.ask("PUT "+flags+"/dark", "maybe"), "400", "maybe is not a rule")
	contains(t, b.ask("GET "+flags, ""), `200 {"dark":`)
	contains(t, b.ask("DELETE "+flags+"/light", ""), "404")

	// Each write goes to a, which dies among them, and then again to b.
	var clients sync.WaitGroup
	for i := range writes {
		clients.Go(func() {
			put := func(r replica) string {
				return r.ask(fmt.Sprint("PUT ", flags, "/f", i), "percent(5)", "Idempotency-Key", fmt.Sprint(i))
			}
			first := put(a)
			if i%8 == 7 {
				_ = a.Process.Process.Kill() // it may be dead already
			}
			if second := put(b); !strings.HasPrefix(second, "200") || strings.HasPrefix(first, "200") && first != second {
				t.Errorf("write %d was answered with %q, and then with %q", i, first, second)
			}
		})
	}
	clients.Wait()
	contains(t, b.ask("DELETE "+flags+"/dark", ""), fmt.Sprintln(200, writes+2))
	contains(t, b.ask("GET "+flags+"?at=1", ""), `200 {"dark":"(plan == \"pro\" && !(false))"}`)
	contains(t, b.ask("GET "+flags+"?at=99999", ""), "400 bad request: there is no revision 99999")
	contains(t, b.ask("GET /metrics", ""), "syncgen_call_duration_seconds_count", `syncgen_outcome="refused"`, "syncgen_lag_seconds")

	// A new replica replays every event, and goes on with the operator's.
	events, id := startReplica(t, store).listen("Last-Event-ID", "0"), 0
	next := func() string {
		event := events()
		id++
		contains(t, event, fmt.Sprintln("id:", id))
		return event
	}
	contains(t, next(), `"actor":"ann","flag":"dark"`)
	for range writes + 1 {
		next()
	}
	admin := func(args ...string) string {
		out, err := proctest.Command(t, append([]string{"-store", store, "admin", "acme"}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	contains(t, admin("restore", "-y", "-at", "1"), `+ Rules["dark"]: And{Left: Is{Value: "pro", Attribute: "plan"}`)
	contains(t, next(), `"all":{"dark":`)
	admin("call", "Set", "beta", `{"Not": {"Rule": {"Percent": 10}}}`)
	contains(t, next(), `"flag":"beta","rule":"!(percent(10))"`)
}
