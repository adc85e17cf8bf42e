package admin_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/depot"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/statetest"
)

// typing makes $EDITOR save a text.
func typing(t *testing.T, text string) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TYPED", filepath.Join(dir, "typed"))
	t.Setenv("EDITOR", `cp "$TYPED"`)
	check(t, os.WriteFile(os.Getenv("TYPED"), []byte(text), 0o600))
}

func TestSetAndRestoreAPart(t *testing.T) {
	by := "  by " + me(t)
	d, o := openDepot(t, memory.New(), runtime.Retain(time.Hour))
	o.fill()
	o.prints("+ Stock[\"jam\"]: -3\nsaved\n", "set Stock.jam -3")
	o.prints("- Shapes[\"gift\"].Keeps: 1h0m0s\n+ Shapes[\"gift\"].Keeps: 5m0s\nsaved\n", "set shapes.gift.keeps 5m")
	o.do("set Routes[0].since", "2026-03-01 09:30:00Z")
	o.do("set Stock.tea 8")
	o.prints("no change\n", "set Stock.tea 8")
	if got := o.do("blame Shapes.gift.Keeps"); !strings.HasSuffix(got, "(rewrite)"+by+`  Shapes["gift"].Keeps: 1h0m0s -> 5m0s`+"\n") {
		t.Errorf("got %s", got)
	}

	o.prints("- Stock[\"jam\"]: -3\nsaved\n", "restore -y -at 4 Stock.jam")
	o.do("restore -y -at 4 Shapes.gift.Keeps")
	o.prints("- Stock[\"tea\"]: 7\n+ Stock[\"tea\"]: 8\n", "diff 4 Stock")
	o.prints("", "diff 4 Shapes")
	_ = o.fails("Routes[0] is no entry of a map", "restore -y -at 1 Routes[0]")
	for _, line := range []string{"restore -y -at 0", "edit -y"} {
		_ = o.fails("the path is empty", line, "")
	}
	if d.Room() != 92 || d.State().Limit != 100 {
		t.Errorf("the derived and local fields give %d and %d", d.Room(), d.State().Limit)
	}
}

func TestWhatIsTypedIsNeverStoredAsSomethingElse(t *testing.T) {
	d, o := openDepot(t, memory.New())
	for _, word := range []string{`18446744073709551615`, `{"mask": 18446744073709551615}`, `{"@id": "urn:a"}`, `{"a": 1,}`, `[1, 2`, "caf\xe9"} {
		_ = o.fails("", "set Note", word)
		_ = o.fails("", "call annotate", word)
	}
	_ = o.fails("could mean octal", "set Stock.tea 0644")
	for text, want := range map[string]string{
		"{\n\"caf\xe9\": 1}":       "line 2 is not UTF-8",
		"\xff\xfe{\x00}\x00":       "line 1 is not UTF-8",
		"{\n\"a\": 1,\n\"a\": 2}":  `line 3: ["a"] is given twice`,
		"{\r\n\"a\": 1.5\r\n}\r\n": "line 2: at [\"a\"]: 1.5 is not a valid int",
		"":                         "the text is empty",
		"{\n\"a\": 1,\n}":          "line 3: a comma comes before }",
		"// stock\n{}":             "line 1: JSON has no comments",
		"{\n\"a\":":                "line 2: the text ends before",
		"{\n'a': 1}":               "line 2: 'a': 1} is no value",
	} {
		typing(t, text)
		_ = o.fails(want, "edit -y Stock")
	}
	if d.Revision() != 0 {
		t.Errorf("revision %d", d.Revision())
	}
	typing(t, "\ufeff{\r\n\t\"tea\": 1\r\n}\r\n")
	o.prints("+ Stock[\"tea\"]: 1\nsaved\n", "edit -y Stock")
}

func TestAnEditConflictsOnlyWhereItChangesWhatHasMoved(t *testing.T) {
	const (
		a, b, c = `{"Timeout":"1s"}`, `{"Timeout":"2s"}`, `{"Timeout":"3s"}`
		hosted  = `{"Timeout":"1s","Host":"10.0.0.2"}`
		slower  = `{"Timeout":"9s"}`
	)
	for name, test := range map[string]struct {
		path, text string
		meanwhile  []string
		// want is a path and its value afterwards, or else the place that has moved.
		want, moved string
	}{
		"other keys":            {"Stock", `{"tea":1,"rye":1}`, []string{"call Add oat 1"}, `Stock {"oat":1,"rye":1,"tea":1}`, ""},
		"the same value":        {"Stock.tea", `8`, []string{"call Add tea 1"}, `Stock.tea 8`, ""},
		"the same key":          {"Stock.tea", `9`, []string{"call Add tea 1"}, "", `Stock["tea"], which is now 8,`},
		"a deleted key":         {"Stock.tea", `9`, []string{"call Clear tea"}, "", `Stock["tea"], which is now gone,`},
		"deleting what changed": {"Stock", `{"tea":7}`, []string{"call Add jam 1"}, "", `Stock["jam"]`},
		"adding the same key":   {"Stock", `{"tea":7,"jam":2,"rye":1}`, []string{"call Add rye 2"}, "", `Stock["rye"]`},
		"within a case":         {"Shapes.gift.Side", `3`, []string{"set Shapes.gift.Keeps 1s"}, `Shapes.gift {"*Box":{"Side":3,"Keeps":"1s","Inside":{"Ball":1}}}`, ""},
		"another case":          {"Shapes.gift.Side", `3`, []string{`call Pack gift {"Ball":2}`}, "", `Shapes["gift"]`},
		"an append":             {"Routes[1]", slower, []string{"call Connect " + c}, `Routes[2].Timeout "3s"`, ""},
		"within an element":     {"Routes[1].Timeout", `"9s"`, []string{"set Routes[1].Host 10.0.0.2"}, `Routes[1].Host "10.0.0.2"`, ""},
		"that, but compacted":   {"Routes[1].Timeout", `"9s"`, []string{"set Routes[1].Host 10.0.0.2", "compact"}, `Routes[1].Host "10.0.0.2"`, ""},
		"compacted unread":      {"Routes[1].Timeout", `"9s"`, []string{"cut", "set Routes[1].Host 10.0.0.2", "compact", "mend"}, "", "may only have changed within"},
		"another in its place":  {"Routes[1].Timeout", `"9s"`, []string{"set Routes [" + a + "]", "call Connect " + b, "compact"}, "", "Routes[1]"},
		"a removal behind it":   {"Routes[0].Timeout", `"8s"`, []string{"set Routes[0].Host 10.0.0.2", "set Routes [" + hosted + "]", "compact"}, `Routes[0].Timeout "8s"`, ""},
		"a shifted element":     {"Routes[0].Host", `"10.0.0.9"`, []string{"set Routes [" + b + "]", "call Connect " + c}, "", "Routes[0]"},
		"a shorter list":        {"Routes[1]", slower, []string{"set Routes [" + a + "]"}, "", "Routes[1], which is now gone,"},
		"a removal":             {"Routes", "[" + b + "]", []string{"call Connect " + c}, `Routes[1].Timeout "3s"`, ""},
		"an insertion":          {"Routes", "[" + a + "," + slower + "," + b + "]", []string{"call Connect " + c}, `Routes[3].Timeout "3s"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			typing(t, test.text)
			synctest.Test(t, func(t *testing.T) {
				store := memory.New()
				link := statetest.NewStore(store)
				_, o := openDepot(t, link)
				_, other := openDepot(t, store)
				for _, line := range []string{`set Stock {"tea":7,"jam":2}`, "set Routes [" + a + "," + b + "]", "call Pack gift " + box} {
					other.do(line)
				}
				var before string
				o.stdin = readerFunc(func() string {
					for _, line := range test.meanwhile {
						time.Sleep(time.Second)
						switch line {
						case "cut":
							link.Fail()
						case "mend":
							link.Recover()
						default:
							other.do(line)
						}
					}
					before = other.do("get")
					return "y\n"
				})
				if test.moved != "" {
					if err := o.fails(test.moved, "edit", test.path); !strings.Contains(err.Error(), "has moved") {
						t.Error(err)
					}
					other.prints(before, "get")
					return
				}
				o.do("edit", test.path)
				path, value, _ := strings.Cut(test.want, " ")
				other.prints(value+"\n", "get -json", path)
				if strings.Contains(test.text, "9s") && !strings.Contains(other.do("get Routes[1].Timeout"), "9s") {
					t.Errorf("the edit is lost: %s", other.do("get Routes"))
				}
			})
		})
	}
}

// The element is written all the while, so the log must be read as far as each try has come.
func TestAnEditLandsInABusyElement(t *testing.T) {
	typing(t, `"9s"`)
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		far := statetest.NewStore(store)
		far.Delay(5 * time.Millisecond)
		_, o := openDepot(t, far)
		d, other := openDepot(t, store, runtime.Retain(time.Hour))
		other.do("call Connect", route)
		ctx, stop := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		defer writer.Wait()
		defer stop()
		writer.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				_ = d.Rewrite(ctx, func(s *depot.Depot) error {
					s.Routes[0].Host = s.Routes[0].Host.Next()
					return nil
				})
			}
		})
		o.stdin = readerFunc(func() string {
			time.Sleep(time.Second)
			return "y\n"
		})
		o.do("edit Routes[0].Timeout")
		other.prints("9s\n", "get Routes[0].Timeout")
	})
}

func TestRepairsLandBesideBusyWriters(t *testing.T) {
	typing(t, "5")
	synctest.Test(t, func(t *testing.T) {
		inner := memory.New()
		near, far := statetest.NewStore(inner), statetest.NewStore(inner)
		near.Delay(time.Millisecond)
		far.Delay(5 * time.Millisecond)
		_, o := openDepot(t, far, runtime.Retain(time.Hour))
		o.do("call Add limit 3")
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		defer writers.Wait()
		defer stop()
		for range 2 {
			d, _ := openDepot(t, near)
			writers.Go(func() {
				for ctx.Err() == nil {
					_, _ = d.Add(ctx, "beats", 1)
				}
			})
		}
		time.Sleep(50 * time.Millisecond)

		for _, step := range [][2]string{
			{"edit -y Stock.limit", "5"}, {"restore -at 1 Stock.limit", "3"}, {"set Stock.limit 4", "4"}, {"restore -y -at 1", "3"},
		} {
			o.stdin = strings.NewReader("y\n")
			o.do(step[0])
			o.prints(step[1]+"\n", "get Stock.limit")
		}
		o.stdin = readerFunc(func() string {
			time.Sleep(50 * time.Millisecond)
			return "y\n"
		})
		_ = o.fails("give a path to restore less, or -y", "restore -at 1")
	})
}

func TestRestoreStopsOnlyBetweenTransactionsOfItsVersion(t *testing.T) {
	ctx, store := t.Context(), memory.New()
	d, o := openDepot(t, store)
	check(t, d.UpdateState(ctx, func(tx *depot.DepotTx) error {
		tx.Clear("tea")
		_, err := tx.Add("jam", 1)
		return err
	}))
	for _, line := range []string{"restore -y -at 1", "restore -y -at 1 Stock"} {
		if err := o.fails("the nearest are 0 and 2", line); !errors.Is(err, journal.ErrInside) {
			t.Error(err)
		}
	}

	old, err := bank.OpenBank(ctx, store, "b", bank.Bank{Balances: map[int]int{1: 5}}, runtime.Retain(time.Hour))
	check(t, err)
	check(t, old.Close())
	migrated, err := bank.OpenBank2(ctx, store, "b", bank.Bank2{}, runtime.Migrate())
	check(t, err)
	defer migrated.Close()
	o.handle = migrated
	if err := o.fails("it was at version 1", "restore -y -at 0"); !errors.Is(err, runtime.ErrIncompatible) {
		t.Error(err)
	}
	o.prints("5\n", "get -at 0 Balances.1")
}
