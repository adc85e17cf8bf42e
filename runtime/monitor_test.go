package runtime_test

import (
	"context"
	"fmt"
	"testing"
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
