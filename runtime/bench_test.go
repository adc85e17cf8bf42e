package runtime_test

import (
	"testing"

	"github.com/syncgen/syncgen/backends/memory"
)

// BenchmarkUpdate is the runtime's own cost, for profiling.
func BenchmarkUpdate(b *testing.B) {
	bank, ctx := openBank(b, memory.New()), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := bank.Deposit(ctx, 0, 0, 1); err != nil {
			b.Fatal(err)
		}
	}
}
