package admin_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/admin"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/depot"
	"github.com/syncgen/syncgen/internal/test/release/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An operator runs commands on a handle.
type operator struct {
	t      *testing.T
	handle runtime.Handle
	stdin  io.Reader
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDepot(t *testing.T, store segment.Store, opts ...runtime.Option) (*depot.SharedDepot, *operator) {
	t.Helper()
	d, err := depot.OpenDepot(t.Context(), store, "depot", &depot.Depot{Limit: 100}, opts...)
	check(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d, &operator{t: t, handle: d}
}

// run splits a command line at spaces, and adds further arguments as they are.
func (o *operator) run(line string, args ...string) (string, error) {
	var out strings.Builder
	err := admin.Run(o.t.Context(), o.handle, append(strings.Fields(line), args...), o.stdin, &out)
	return out.String(), err
}

func (o *operator) do(line string, args ...string) string {
	o.t.Helper()
	out, err := o.run(line, args...)
	check(o.t, err)
	return out
}

func (o *operator) prints(want, line string, args ...string) {
	o.t.Helper()
	if got := o.do(line, args...); got != want {
		o.t.Errorf("%s: got\n%swant\n%s", line, got, want)
	}
}

func (o *operator) fails(want, line string, args ...string) error {
	o.t.Helper()
	out, err := o.run(line, args...)
	if err == nil || !strings.Contains(err.Error(), want) {
		o.t.Fatalf("%s: got %q, %v; want an error with %q", line, out, err, want)
	}
	return err
}

func me(t *testing.T) string {
	t.Setenv("SUDO_USER", "")
	u, err := user.Current()
	check(t, err)
	return u.Username
}

const (
	route = `{"Host":"10.0.0.1","Timeout":"1m30s","Extra":{"a": [1]}}`
	box   = `{"*Box":{"Side":2,"Keeps":"1h0m0s","Inside":{"Ball":1}}}`
)

func (o *operator) fill() {
	o.prints("7\n", "call Add tea 7")
	o.prints("ok\n", "call Connect", route)
	o.prints("[]\n", "call -json Pack gift", box)
	o.do("call annotate", `{"n": [1, 2.0, {"@int8": 3}]}`)
}

func TestGetAndCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		_, stale := openDepot(t, store)
		_, o := openDepot(t, store)
		o.fill()
		stale.prints("93\n", "call Room")
		o.prints("{\n  \"tea\": 7\n}\n", "get Stock")
		o.prints("{\n  Host: 10.0.0.1\n  Extra: {\"a\": [1]}\n  since: 2000-01-01T00:00:00Z\n  Timeout: 1m30s\n}\n", "get Routes[0]")
		o.prints("1h0m0s\n", "get Shapes.gift.Keeps")
		o.prints(`{"n":[1,2.0,{"@int8":3}]}`+"\n", "get Note -json")
		o.prints("["+box+",true]\n", "call Shape gift -json")
		o.prints("5\n", "call Add tea -2")
		o.prints("1\n", "call Add -- -json 1")
		o.prints("ok\n", "call Clear tea -x \"-json\"")
		o.prints("{}\n", "get Stock")
	})
}

func TestMethods(t *testing.T) {
	_, o := openDepot(t, memory.New())
	o.prints(`update  Add(item string, n int) (int, error)
update  Clear(items ...string)
update  Connect(route Route)
read    Each(visit func(string))
update  Pack(name string, shape Shape)
read    Room() int
read    Shape(name string) (Shape, bool)
update  annotate(note any)
`, "methods")
	const first = `{"name":"Add","kind":"update","params":[{"name":"item","type":"string"},{"name":"n","type":"int"}],"results":["int","error"]}`
	if got, _, _ := strings.Cut(o.do("methods -json"), "\n"); got != first {
		t.Errorf("got %s", got)
	}
}

func TestMistakesChangeNothing(t *testing.T) {
	d, o := openDepot(t, memory.New())
	for line, want := range map[string]string{
		"call Add tea seven":              "Add: parameter n (int): seven is not a valid int",
		"call Add tea":                    "Add cannot take 1 argument; its signature is Add(item string, n int) (int, error)",
		"call Add tea 1 2":                "cannot take 3 arguments",
		`call Connect {"Host":"nowhere"}`: `parameter route (Route): at Host: "nowhere" is not a valid netip.Addr`,
		`call Pack a {"Cone":1}`:          "CASE is one of: *Ball, *Box, Ball",
		"call Each x":                     "cannot be called from here",
		"call Sub":                        `there is no method "Sub"; there are: Add, Clear`,
		"call":                            "call needs METHOD; usage: call [-json] METHOD [VALUE...]",
		"get Stock.jam":                   `there is nothing at Stock["jam"]`,
		"get -at 9":                       "there is no revision 9; the latest is 0",
		"get -at noon":                    "want a revision, a time",
		"get -x":                          "flag provided but not defined: -x",
		"restore":                         "restore needs -at",
		"restore 1 2":                     "usage: restore [-at MOMENT] [-y] [PATH]",
		"restore -at 0 Stock.jam":         `there is nothing at Stock["jam"]`,
		"set Stock.tea seven":             "Stock.tea: seven is not a valid int",
		"set Stok.tea 7":                  "Depot has no field Stok; it has: Note, Routes, Shapes, Stock",
		"set Routes[0].Timeout 1s":        "there is nothing at Routes[0]",
		"set Shapes.gift.Side 1":          `there is nothing at Shapes["gift"]`,
		`set Note {"a":1`:                 "malformed JSON on line 1",
		"set . {}":                        "the path is empty",
		"blame Stok":                      "Depot has no field Stok",
		"diff 0 1x":                       "1x: want a revision",
		"put":                             `unknown command "put"; use one of: get, diff`,
	} {
		_ = o.fails(want, line)
	}
	if err := o.fails(`Add: \x1b[2J: too few`, "call Add", "\x1b[2J", "-1"); !errors.Is(err, depot.ErrStock) {
		t.Errorf("%v does not wrap the mutator's error", err)
	}
	if d.Revision() != 0 {
		t.Errorf("revision %d", d.Revision())
	}
	for _, line := range []string{"", "help", "help log", "log -h"} {
		if out := o.do(line); !strings.Contains(out, "log [-changes] [-f] [-json] [-since MOMENT] [PATH]") {
			t.Errorf("%q printed %s", line, out)
		}
	}
}

func TestHistory(t *testing.T) {
	by := "  by " + me(t) + "\n"
	synctest.Test(t, func(t *testing.T) {
		d, o := openDepot(t, memory.New(), runtime.Retain(time.Hour))
		o.prints("", "log")
		for _, line := range []string{"call Add tea 7", "call Add jam 1", "compact", "call Clear tea"} {
			o.do(line)
			time.Sleep(10 * time.Minute)
		}
		_, err := d.Add(runtime.WithActor(t.Context(), "\x1b"), "jam", 1)
		check(t, err)

		const last = `4  2000-01-01T00:40:00.000Z  Add("jam", 1)  by "\x1b"` + "\n"
		o.prints(`1  2000-01-01T00:00:00.000Z  Add("tea", 7)`+by+`2  2000-01-01T00:10:00.000Z  Add("jam", 1)`+by+
			`3  2000-01-01T00:30:00.000Z  clear(["tea"])`+by+last, "log")
		o.prints(last, "log -since -5m")
		o.prints(`{"revision":4,"time":"2000-01-01T00:40:00Z","actor":"\u001b","update":"Add","args":["jam",1]}`+"\n", "log -json -since 3")
		for _, at := range []string{"1", "-35m", "2000-01-01T00:05:00Z"} {
			o.prints(`{"tea":7}`+"\n", "get -json Stock -at", at)
		}
		o.prints("- Stock[\"jam\"]: 1\n+ Stock[\"jam\"]: 2\n- Stock[\"tea\"]: 7\n", "diff -15m")
		o.prints(`{"path":"Stock[\"jam\"]","new":1}`+"\n", "diff -json 1 2")

		_ = o.fails("answer y", "restore -at 1")
		o.stdin = strings.NewReader("y\n")
		o.prints("- Stock[\"jam\"]: 2\n+ Stock[\"tea\"]: 7\nRestore revision 1? [y/N] saved\n", "restore -at 1")
		o.prints("5  2000-01-01T00:40:00.000Z  (rewrite)"+by, "log -since 4")
		o.prints("93\n", "call Room")
		o.prints("no change\n", "restore -at 1")

		var stats struct {
			Revision, Format int
			Retention        string
		}
		if check(t, json.Unmarshal([]byte(o.do("stats -json")), &stats)); stats.Revision != 5 || stats.Format != 3 || stats.Retention != "1h0m0s" {
			t.Errorf("got %+v", stats)
		}

		time.Sleep(2 * time.Hour)
		o.do("call Add tea 1")
		o.do("compact")
		if err := o.fails("oldest", "get -at 1"); !errors.Is(err, runtime.ErrCompacted) {
			t.Error(err)
		}
		if out := o.do("log -since 0"); !strings.HasPrefix(out, "# Revisions 1 to 2 were compacted") {
			t.Errorf("got %s", out)
		}
	})
}

func TestFollowingTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		d, _ := openDepot(t, store)
		_, writer := openDepot(t, store)
		ctx, interrupt := context.WithCancel(t.Context())
		r, w := io.Pipe()
		done := make(chan error)
		go func() { done <- admin.Run(ctx, d, []string{"log", "-f"}, nil, w) }()
		lines := bufio.NewScanner(r)
		for _, item := range []string{"tea", "jam"} {
			if writer.do("call Add", item, "1"); !lines.Scan() || !strings.Contains(lines.Text(), item) {
				t.Errorf("got %q", lines.Text())
			}
		}
		interrupt()
		check(t, <-done)
	})
}

// readerFunc lets something happen while a question waits for its answer.
type readerFunc func() string

func (f readerFunc) Read(p []byte) (int, error) { return copy(p, f()), nil }

func TestEdit(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	store := memory.New()
	d, o := openDepot(t, store)
	other, _ := openDepot(t, store)
	o.fill()
	edit := func(script string) {
		t.Setenv("EDITOR", `f() { sed '`+script+`' "$1" >"$1.new" && mv "$1.new" "$1"; }; f`)
	}
	keptText := func(err error) string {
		path := regexp.MustCompile(`kept in (.*)`).FindStringSubmatch(err.Error())[1]
		text, err := os.ReadFile(path)
		check(t, errors.Join(err, os.Remove(path)))
		return string(text)
	}

	edit("")
	o.prints("no change\n", "edit")

	edit(`s/1m30s/2h/`)
	o.stdin = strings.NewReader("yes\n")
	o.prints("- Routes[0].Timeout: 1m30s\n+ Routes[0].Timeout: 2h0m0s\nSave these changes? [y/N] saved\n", "edit")
	edit(`s/7/9/`)
	o.do("edit -y Stock.tea")
	if check(t, other.Refresh(t.Context())); other.Room() != 91 || other.State().Routes[0].Timeout != 2*time.Hour {
		t.Errorf("another handle has %+v", other.State())
	}

	revision := d.Revision()
	edit(`s/9/nine/`)
	if text := keptText(o.fails("malformed JSON on line 2", "edit -y Stock")); !strings.Contains(text, "nine") {
		t.Errorf("kept %q", text)
	}
	edit(`s/9/8/`)
	keptText(o.fails("answer y", "edit Stock"))
	o.stdin = readerFunc(func() string {
		_, _ = other.Add(t.Context(), "tea", 1)
		return "y\n"
	})
	keptText(o.fails(`Stock["tea"], which is now 10, has moved`, "edit Stock"))
	t.Setenv("EDITOR", "false")
	_ = o.fails("the editor failed", "edit")

	o.prints(`{"tea":10}`+"\n", "get -json Stock")
	if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "state-*")); d.Revision() != revision+1 || len(left) > 0 {
		t.Errorf("revision %d after %d, and files %v", d.Revision(), revision, left)
	}
}

func TestListingAndCallingMethods(t *testing.T) {
	s, err := shop.OpenShop(t.Context(), memory.New(), "shop", shop.Shop{})
	check(t, err)
	defer s.Close()
	o := &operator{t: t, handle: s}
	o.prints(`read    Items() []string
update  Move(home url.URL, rating float64)
update  Place(o Order) (uint64, error)
update  Restock(n int, items ...string)
update  Ship() (Job, bool)
read    Waiting() int
`, "methods")
	o.do("call Restock 5 tea jam")
	o.do("call Move https://example.com/a 4.5")
	o.prints("1\n", "call Place", `{"Item":"tea","N":2,"Patience":"5s"}`)
	o.prints(`["jam","tea"]`+"\n", "call -json Items")
	o.prints("https://example.com/a\n", "get Home")
	if out := o.do("log"); strings.Count(out, "\n") != 3 || !strings.Contains(out, "Patience: 5s") {
		t.Errorf("got %s", out)
	}

	// A bare Synchronizer has no methods of the state's, but they can be called all the same.
	o.handle = s.Synchronizer
	o.do("call Restock 1 tea")
	o.prints("4\n", "get Stock.tea")
}
