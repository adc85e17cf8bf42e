package main

import (
	"bufio"
	"fmt"
	"testing"
	"time"
)

// listen opens the stream of the tenant acme, and returns a function that gives its next block of lines.
func (r replica) listen(headers ...string) (next func() string) {
	response, err := r.send("GET /tenants/acme/events", "", headers...)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (block string) {
		for lines.Scan() && lines.Text() != "" {
			block += lines.Text() + "\n"
		}
		return block
	}
}

func startWithTenant(t *testing.T, store string) replica {
	r := startReplica(t, store)
	contains(t, r.ask("PUT /tenants/acme", ""), "200")
	return r
}

func TestEveryReadWaitsForMinRevision(t *testing.T) {
	r := startWithTenant(t, t.TempDir())
	// Each read asks for a revision that is written only later, if the machine is not too busy.
	writeSoon := func(revision int) string {
		time.AfterFunc(100*time.Millisecond, func() { r.ask(fmt.Sprint("PUT /tenants/acme/flags/f", revision), "true") })
		return fmt.Sprint(revision)
	}
	contains(t, r.ask("GET /tenants/acme/flags/f1", "", "Min-Revision", writeSoon(1)), "200 true")
	contains(t, r.ask("GET /tenants/acme/flags", "", "Min-Revision", writeSoon(2)), `"f2"`)
	contains(t, r.ask("GET /tenants/acme/flags?at=3", "", "Min-Revision", writeSoon(3)), `"f3"`)
	contains(t, r.listen("Min-Revision", writeSoon(4))(), "id: 4\n")
	for _, path := range []string{"flags", "flags/f1", "events"} {
		contains(t, r.ask("GET /tenants/acme/"+path, "", "Min-Revision", "soon"), `400 bad request: "soon" is not a revision`)
	}
}

func TestAStreamThatIsCutBeforeItsFirstEvent(t *testing.T) {
	store := t.TempDir()
	a, b := startWithTenant(t, store), startReplica(t, store)
	contains(t, a.ask("PUT /tenants/acme/flags/before", "true"), "200 1")
	if start := a.listen()(); start != "id: 1\n" {
		t.Fatalf("the stream starts with %q, want an id to resume from", start)
	}
	if err := a.Process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	contains(t, b.ask("PUT /tenants/acme/flags/meanwhile", "true"), "200 2")
	contains(t, b.listen("Last-Event-ID", "1")(), "id: 2\n", `"flag":"meanwhile"`)
}

func TestNoPartOfAQueryIsIgnored(t *testing.T) {
	r := startWithTenant(t, t.TempDir())
	contains(t, r.ask("PUT /tenants/acme/flags/f", `!(country == "de")`), "200")
	for _, path := range []string{"flags/f?country=de;plan=pro", "flags/f?country=%de%", "flags/f?country=fr&country=de", "flags?at=0;x"} {
		contains(t, r.ask("GET /tenants/acme/"+path, ""), "400 bad request")
	}
}
