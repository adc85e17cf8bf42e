package ctl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A borrowed store outlives the commands that close it. Its wrap, if set, is
// applied to each segment.
type borrowed struct {
	segment.Store
	wrap func(segment.Segment) segment.Segment
}

func (borrowed) Close() error { return nil }

func (b borrowed) Open(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := b.Store.Open(ctx, name)
	if err == nil && b.wrap != nil {
		seg = b.wrap(seg)
	}
	return seg, err
}

// A shell runs commands on one store, and keeps what they print.
type shell struct {
	t *testing.T
	Env
	stdout, stderr bytes.Buffer
}

func newShell(t *testing.T, store segment.Store) *shell {
	return newWrappedShell(t, borrowed{Store: store})
}

func newWrappedShell(t *testing.T, store borrowed) *shell {
	sh := &shell{t: t}
	sh.Env = Env{
		Stdin: strings.NewReader(""), Stdout: &sh.stdout, Stderr: &sh.stderr, StoreURL: "test",
		OpenStore: func(context.Context, string) (segment.Store, error) { return store, nil },
	}
	return sh
}

// run checks a command's exit code, and returns its standard output.
func (sh *shell) run(code int, args ...string) string {
	sh.t.Helper()
	sh.stdout.Reset()
	sh.stderr.Reset()
	if got := Run(sh.t.Context(), sh.Env, args); got != code {
		sh.t.Fatalf("%q: exit code %d, want %d\n%s%s", args, got, code, &sh.stdout, &sh.stderr)
	}
	return sh.stdout.String()
}

func (sh *shell) prints(want string, args ...string) {
	sh.t.Helper()
	if got := sh.run(exitOK, args...); got != want {
		sh.t.Errorf("%q: got\n%swant\n%s", args, got, want)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openCounter(t testing.TB, store segment.Store, name string, opts ...runtime.Option) *counter.SharedCounter {
	t.Helper()
	c, err := counter.OpenCounter(t.Context(), store, name, counter.Counter{}, opts...)
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func add(t testing.TB, c *counter.SharedCounter, amounts ...int64) {
	t.Helper()
	for _, n := range amounts {
		_, err := c.Add(t.Context(), n)
		check(t, err)
	}
}

func openFolder(t *testing.T) segment.Store { return openFolderAt(t, t.TempDir()) }

func openFolderAt(t *testing.T, dir string) segment.Store {
	store, err := file.Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestLooking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		c := openCounter(t, store, "a/b")
		add(t, c, 1)
		check(t, c.Compact(t.Context()))
		add(t, c, 2, -7)

		sh := newShell(t, store)
		sh.prints("a/b\n", "ls")
		sh.prints("\"a/b\"\n", "ls", "-json")
		sh.prints("2  2000-01-01T00:00:00.000Z  Add(2)\n3  2000-01-01T00:00:00.000Z  Add(-7)\n", "log", "a/b")
		sh.prints(`{"revision":2,"time":"2000-01-01T00:00:00Z","update":"Add","args":[2]}`+"\n"+
			`{"revision":3,"time":"2000-01-01T00:00:00Z","update":"Add","args":[-7]}`+"\n", "log", "a/b", "-json")
		sh.prints("# Revision 3, as of 2000-01-01T00:00:00Z.\n{\n  N: -4\n}\n", "show", "a/b")
		sh.prints(`{"revision":3,"time":"2000-01-01T00:00:00Z","updates":0,"state":{"N":-4}}`+"\n", "show", "-json", "a/b")
		sh.prints("ok    a/b: revision 3, a snapshot and 2 updates\n", "verify")
		contains(t, sh.run(exitOK, "stat", "a/b"), "Counter, version 1\n", "revision  3\n", "since     2 updates", "  field N int64\n")

		stat := decodeJSON[struct {
			ID                string
			Revision, Updates int
			Snapshot          struct{ Revision int }
			Schemas           []struct{ Text string }
		}](t, sh.run(exitOK, "stat", "-json", "a/b"))
		if stat.ID != "Counter" || stat.Revision != 3 || stat.Updates != 2 || stat.Snapshot.Revision != 1 || len(stat.Schemas) != 1 {
			t.Errorf("got %+v", stat)
		}
	})
}

func TestLookingCreatesNothing(t *testing.T) {
	for _, store := range []segment.Store{memory.New(), openFolder(t)} {
		sh := newShell(t, store)
		for _, args := range []string{"get x", "blame x N", "diff x 0", "retain x 1h", "stat x", "log x", "log -f x", "show x", "verify x", "verify", "export x -", "rm -y x"} {
			sh.run(exitNotFound, strings.Fields(args)...)
		}
		sh.prints("", "ls")
	}
}

func TestNamesCannotInjectEscapes(t *testing.T) {
	const name = "a\x1b[2J\u009b\n"
	store := memory.New()
	openCounter(t, store, name)
	sh := newShell(t, store)
	for _, args := range [][]string{
		{"ls"}, {"ls", "-json"}, {"stat", name}, {"stat", "-json", name}, {"verify"}, {"rm", name}, {"show", name + "x"}, {"-" + name},
	} {
		Run(t.Context(), sh.Env, args)
		if out := sh.stdout.String() + sh.stderr.String(); strings.ContainsAny(out, "\x1b\u009b") || !strings.Contains(out, "[2J") {
			t.Errorf("%q printed %q", args, out)
		}
		sh.stdout.Reset()
		sh.stderr.Reset()
	}
}

func TestRemoveAsksFirst(t *testing.T) {
	store := memory.New()
	c := openCounter(t, store, "c")
	sh := newShell(t, store)
	for _, answer := range []string{"", "\n", "no\n", "yesterday\n"} {
		sh.Stdin = strings.NewReader(answer)
		sh.run(exitFailure, "rm", "c")
		contains(t, sh.stderr.String(), "Delete c for good? [y/N]", "not deleted")
	}
	add(t, c, 1)

	sh.Stdin = strings.NewReader("Y\r\n")
	sh.run(exitOK, "rm", "c")
	sh.prints("", "ls")
	if _, err := c.Add(t.Context(), 1); !errors.Is(err, runtime.ErrNotFound) {
		t.Errorf("after rm, got %v", err)
	}
}

func TestVerifyGoesOnAfterDamage(t *testing.T) {
	store := memory.New()
	openCounter(t, store, "bad")
	openCounter(t, store, "good")
	for name, junk := range map[string]string{"bad": "junk", "empty": ""} {
		seg, err := store.Open(t.Context(), name)
		check(t, err)
		if junk != "" {
			_, err = seg.Append(t.Context(), segment.Any, []byte(junk))
			check(t, err)
		}
	}
	sh := newShell(t, store)
	contains(t, sh.run(exitCorrupt, "verify"), "FAIL  bad: ", "wrong checksum", "none  empty", "ok    good")
	sh.run(exitNotFound, "verify", "good", "empty")
	sh.run(exitCorrupt, "export", "bad", "-")
	sh.run(exitOK, "rm", "-y", "bad")
	sh.run(exitOK, "verify")
}

func TestDamagedFolder(t *testing.T) {
	dir := t.TempDir()
	store, err := file.Open(dir)
	check(t, err)
	add(t, openCounter(t, store, "c"), 1, 2)
	check(t, store.Close())

	logs, err := filepath.Glob(filepath.Join(dir, "*", "*.log"))
	check(t, err)
	data, err := os.ReadFile(logs[0])
	check(t, err)
	data[bytes.Index(data, []byte("Counter"))] ^= 1
	check(t, os.WriteFile(logs[0], data, 0o600))

	sh := newShell(t, nil)
	sh.OpenStore = func(context.Context, string) (segment.Store, error) { return file.Open(dir) }
	contains(t, sh.run(exitCorrupt, "verify"), filepath.Base(logs[0]), "offset")
	sh.run(exitOK, "rm", "-y", "c")
	sh.prints("", "ls")
}

func TestUsage(t *testing.T) {
	sh := newShell(t, memory.New())
	for _, args := range [][]string{
		{}, {"what"}, {"-json", "ls"}, {"ls", "x"}, {"stat"}, {"stat", ""}, {"export", "x"}, {"show", "-f", "x"}, {"-store=", "ls"},
	} {
		if out := sh.run(exitUsage, args...); out != "" || sh.stderr.Len() == 0 {
			t.Errorf("%q printed %q, and %q as its error", args, out, &sh.stderr)
		}
	}
	sh.run(exitNotFound, "stat", "--", "-json")

	sh.StoreURL = "postgres://user:secret@host/db"
	if sh.run(exitUsage, sh.StoreURL, "ls"); strings.Contains(sh.stderr.String(), "secret") {
		t.Errorf("printed %q", &sh.stderr)
	}
	overview := sh.run(exitOK, "-h")
	contains(t, overview, "get [-at MOMENT] [-json] NAME [PATH]\n", "A MOMENT is", "A PATH looks")
	table := newSession(sh.Env).table()
	for _, cmd := range table.Commands {
		contains(t, overview, cmd.Summary)
		help := sh.run(exitOK, cmd.Name, "-h")
		contains(t, help, table.Usage(&cmd), "-store URL")
		if strings.Contains(help, "secret") {
			t.Errorf("printed %q", help)
		}
		sh.prints(help, "help", cmd.Name)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputIsAFailure(t *testing.T) {
	store := memory.New()
	add(t, openCounter(t, store, "c"), 1)
	sh := newShell(t, store)
	sh.Stdout = fullDisk{}
	for _, args := range []string{"ls", "get c", "show c", "log -f c", "export c -"} {
		sh.run(exitFailure, strings.Fields(args)...)
		contains(t, sh.stderr.String(), "no space left")
	}
}

func decodeJSON[T any](t *testing.T, text string) (v T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &v))
	return v
}

func TestEmptyListIsExplainedOnlyAtATerminal(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		sh := newShell(t, memory.New())
		sh.StderrIsTerminal = terminal
		if out := sh.run(exitOK, "ls"); out != "" || strings.Contains(sh.stderr.String(), "no states") != terminal {
			t.Errorf("at a terminal: %t; got %q and %q", terminal, out, &sh.stderr)
		}
	}
}
