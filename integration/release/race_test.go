package release

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/integration/internal/servers"
	"github.com/syncgen/syncgen/internal/test/release/testdata/app/shop"
)

const rounds = 30

func TestBuildsShareAState(t *testing.T) {
	all := builds(t)
	onServer := func(start func(testing.TB, servers.Config) *servers.Cluster) func(*testing.T) func(string) string {
		return func(t *testing.T) func(string) string { return start(t, servers.Config{Nodes: 1}).URL }
	}
	// The backends are the release's. Each gives the URL of a store for any name.
	for backend, start := range map[string]func(*testing.T) func(name string) string{
		"file": func(t *testing.T) func(string) string {
			dir := t.TempDir()
			return func(name string) string { return filepath.Join(dir, name) }
		},
		"postgres": onServer(servers.Postgres),
		"nats":     onServer(servers.NATS),
		"etcd":     onServer(servers.Etcd),
	} {
		t.Run(backend, func(t *testing.T) {
			url := start(t)
			for i, first := range all {
				t.Run("created by "+first.name, func(t *testing.T) {
					order := slices.Concat(all[i:], all[:i])
					want := race(t, url(first.name), order)
					passOn(t, url(first.name), order, want)
				})
			}
		})
	}
}

// race has the first build set the store up and create the shop, the last one
// migrate it, and all of them write, follow and compact at once.
func race(t *testing.T, url string, all []build) shop.Summary {
	clerks := make([]*process, len(all))
	for i, b := range all {
		clerks[i] = start(t, b, url)
	}
	clerks[0].do("found", nil)
	clerks[len(all)-1].do("open 41", nil)
	for _, c := range clerks[:len(all)-1] {
		c.do("open 53", nil)
	}

	for _, c := range clerks {
		c.send(fmt.Sprint("serve ", c.name, " ", rounds))
	}
	var total shop.Tally
	for _, c := range clerks {
		var tally shop.Tally
		c.receive(&tally)
		total.Updates += tally.Updates
		total.Tickets, total.Rows = append(total.Tickets, tally.Tickets...), append(total.Rows, tally.Rows...)
	}
	wantEachOnce(t, "tickets", total.Tickets, rounds/3*len(all))
	wantEachOnce(t, "rows", total.Rows, rounds*len(all))

	var want shop.Summary
	clerks[0].do("sum", &want)
	if want.Shop != uint64(2+total.Updates) || want.Shelf != uint64(len(total.Rows)) {
		t.Errorf("%d and %d updates were acknowledged, but the states are %+v", 2+total.Updates, len(total.Rows), want)
	}
	// Every build can compact, and every build can start from what it leaves.
	for _, c := range clerks {
		c.wantSummary(want)
		c.do("compact", nil)
		wantStored(t, url, all, want)
	}
	for _, c := range clerks {
		c.stop()
	}
	wantStored(t, url, all, want)
	return want
}

// passOn has each build's syncctl check the states, and save them for the next one's.
func passOn(t *testing.T, url string, all []build, want shop.Summary) {
	for i, b := range all {
		next, dir := all[(i+1)%len(all)], t.TempDir()
		run(t, dir, b.syncctl, "-store", url, "verify")
		for _, name := range []string{"shop", "shelf"} {
			var stat struct{ Schemas []json.RawMessage }
			must(t, json.Unmarshal(run(t, dir, b.syncctl, "-store", url, "stat", "-json", name), &stat))
			if len(stat.Schemas) != 1 {
				t.Errorf("the builds describe %s in %d ways: %s", name, len(stat.Schemas), stat.Schemas)
			}
			run(t, dir, b.syncctl, "-store", url, "export", name, name)
			run(t, dir, next.syncctl, "-store", "copy", "import", name, name)
		}
		wantStored(t, filepath.Join(dir, "copy"), all, want)
	}
}

func wantEachOnce[N int | uint64](t *testing.T, what string, numbers []N, n int) {
	t.Helper()
	want := make([]N, n)
	for i := range want {
		want[i] = N(i + 1)
	}
	if slices.Sort(numbers); !slices.Equal(numbers, want) {
		t.Errorf("the %s are %v, want 1 to %d", what, numbers, n)
	}
}

// wantStored opens the states in a new process of each build.
func wantStored(t *testing.T, url string, all []build, want shop.Summary) {
	t.Helper()
	for _, b := range all {
		p := start(t, b, url)
		p.do("open 1000", nil)
		p.wantSummary(want)
		p.stop()
	}
}

// A process is a running build of the program.
type process struct {
	t       *testing.T
	name    string
	cmd     *exec.Cmd
	in      io.WriteCloser
	answers *json.Decoder
	log     strings.Builder
}

func start(t *testing.T, b build, url string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	p := &process{t: t, name: b.name, cmd: exec.CommandContext(ctx, b.app, url)}
	p.cmd.Stderr = &p.log
	out, err := p.cmd.StdoutPipe()
	must(t, err)
	p.answers = json.NewDecoder(out)
	p.in, err = p.cmd.StdinPipe()
	must(t, err)
	must(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.cmd.Wait() }) // it has stopped or been killed by now
	return p
}

func (p *process) send(command string) {
	_, _ = fmt.Fprintln(p.in, command) // receive reports a process that has ended
}

func (p *process) receive(answer any) {
	p.t.Helper()
	if err := p.answers.Decode(&answer); err != nil {
		p.stop()
		p.t.Fatalf("%s gave no answer: %v", p.name, err)
	}
}

func (p *process) do(command string, answer any) {
	p.t.Helper()
	p.send(command)
	p.receive(answer)
}

func (p *process) wantSummary(want shop.Summary) {
	p.t.Helper()
	var got shop.Summary
	if p.do("sum", &got); got != want {
		p.t.Errorf("%s has %+v, want %+v", p.name, got, want)
	}
}

// stop fails the test if the process has logged so much as a warning.
func (p *process) stop() {
	p.t.Helper()
	_ = p.in.Close() // Wait says more
	if err := p.cmd.Wait(); err != nil || p.log.Len() > 0 {
		p.t.Errorf("%s ended with error %v, and logged:\n%s", p.name, err, &p.log)
	}
}
