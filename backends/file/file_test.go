package file

import (
	"testing"

	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/segment/segmenttest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	segmenttest.Run(t, func(t *testing.T) func() segment.Store {
		dir := t.TempDir()
		return func() segment.Store {
			store, err := Open(dir)
			if err != nil {
				t.Fatal(err)
			}
			return store
		}
	})
}

// With a few records to a file, the suite keeps crossing from one to the next.
func TestConformanceWithSmallFiles(t *testing.T) {
	t.Parallel()
	segmenttest.Run(t, func(t *testing.T) func() segment.Store {
		dir := t.TempDir()
		return func() segment.Store { return newStore(osFS{}, dir, 100) }
	})
}
