package runtime_test

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime"
)

func TestEveryMonitorIsTold(t *testing.T) {
	var events []string
	monitor := func(who string) runtime.Option {
		return runtime.WithMonitor(func(string, func() runtime.Stats) runtime.Monitor {
			return runtime.Monitor{
				Call:   func(_ context.Context, method string, _ time.Duration, _ error) { events = append(events, who+method) },
				Commit: func(calls int) { events = append(events, fmt.Sprint(who, calls)) },
				Close:  func() { events = append(events, who+"Close") },
			}
		})
	}
	deaf := runtime.WithMonitor(func(string, func() runtime.Stats) runtime.Monitor { return runtime.Monitor{} })
	b := openBank(t, memory.New(), monitor("a:"), deaf, runtime.WithMonitor(nil), monitor("b:"))
	deposit(t, b, 1)
	ok(t, b.Close())
	equal(t, fmt.Sprint(events), "[a:1 b:1 a:Deposit b:Deposit a:Close b:Close]")
}

func TestRoundThatDoesNotReturnRepeatsNoWrite(t *testing.T) {
	for name, leave := range map[string]func(){"panic": func() { panic("a bug") }, "Goexit": goruntime.Goexit} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				var left atomic.Bool
				s := openShop(t, store, runtime.WithMonitor(func(string, func() runtime.Stats) runtime.Monitor {
					return runtime.Monitor{Commit: func(int) {
						if !left.Swap(true) {
							leave()
						}
					}}
				}))
				go func() {
					defer func() { _ = recover() }() // as net/http does
					_, _ = s.Put(context.Background(), 0, 1)
				}()
				synctest.Wait()
				equal(t, openShop(t, store).InStock(0), 1)
				_, stopped := errors.AsType[*runtime.PanicError](s.Err())
				equal(t, stopped, name == "panic")
			})
		})
	}
}
