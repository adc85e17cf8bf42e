package file

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

func BenchmarkAppend(b *testing.B) {
	seg, data := openLog(b, connect(b, osFS{}, b.TempDir(), defaultFileSize)), make([]byte, 100)
	var tail segment.Position
	for b.Loop() {
		var err error
		tail, err = seg.Append(b.Context(), tail, data)
		check(b, err)
	}
}

// BenchmarkBareSync is the floor for an append: a write over zeros, and a sync.
func BenchmarkBareSync(b *testing.B) {
	f, err := osFS{}.open(filepath.Join(b.TempDir(), "bare"), os.O_RDWR|os.O_CREATE)
	check(b, err)
	defer f.Close()
	for offset := int64(0); offset < defaultFileSize; offset += step {
		check(b, writeDurably(f, zeros[:], offset))
	}
	data := slices.Repeat([]byte{1}, 128)
	for offset := int64(0); b.Loop(); offset += int64(len(data)) {
		check(b, writeDurably(f, data, offset%defaultFileSize))
	}
}

// BenchmarkFollow reports the median time from the start of an append until a
// follower on another store has read the record.
func BenchmarkFollow(b *testing.B) {
	dir := b.TempDir()
	writer := openLog(b, connect(b, osFS{}, dir, defaultFileSize))
	follower := openLog(b, connect(b, osFS{}, dir, defaultFileSize))
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	seen := make(chan error, 1)
	go func() {
		for at := segment.Position(0); follower.Wait(ctx, at) == nil; at++ {
			_, err := readAll(ctx, follower, at)
			seen <- err
		}
	}()
	var delays []time.Duration
	for b.Loop() {
		start := time.Now()
		_, err := writer.Append(ctx, segment.Any, []byte("news"))
		check(b, err)
		check(b, <-seen)
		delays = append(delays, time.Since(start))
	}
	slices.Sort(delays)
	b.ReportMetric(float64(delays[len(delays)/2]), "p50-ns")
}

// BenchmarkExchange has eight stores write to one log, as eight processes would.
func BenchmarkExchange(b *testing.B) {
	dir := b.TempDir()
	var left atomic.Int64
	left.Store(int64(b.N))
	var wg sync.WaitGroup
	for range 8 {
		h, data := openLog(b, connect(b, osFS{}, dir, defaultFileSize)), make([]byte, 100)
		wg.Go(func() {
			for after := segment.Position(0); left.Add(-1) >= 0; {
				_, records, err := h.Exchange(b.Context(), max(after, 1)-1, data)
				if err != nil {
					b.Error(err)
					return
				}
				after = records[len(records)-1].Position
			}
		})
	}
	wg.Wait()
}
