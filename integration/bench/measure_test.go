package bench

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	window = flag.Duration("window", 600*time.Millisecond, "how long each sample lasts")
	rounds = flag.Int("rounds", 3, "how many samples to take of each contender")
)

var table []string

func TestMain(m *testing.M) {
	serveWorker()
	m.Run()
	if len(table) > 0 {
		fmt.Printf("\n| Work | syncgen | Compared with | Result | Target | |\n|---|---|---|---|---|---|\n%s", strings.Join(table, ""))
	}
}

// A target judges a result.
type target struct {
	text string
	met  func(float64) bool
}

func atLeast(n float64) target {
	return target{fmt.Sprintf("≥ %g×", n), func(got float64) bool { return got >= n }}
}

func atMost(n float64) target {
	return target{fmt.Sprintf("≤ %g×", n), func(got float64) bool { return got <= n }}
}

// row adds a ratio to the table.
func row(work, ours, theirs string, ratio float64, t target) {
	line(work, ours, theirs, fmt.Sprintf("%.3g×", ratio), t.text, t.met == nil || t.met(ratio))
}

func line(work, ours, theirs, result, target string, met bool) {
	verdict := "missed"
	if target == "" {
		verdict = ""
	} else if met {
		verdict = "met"
	}
	table = append(table, "| "+strings.Join([]string{work, ours, theirs, result, target, verdict}, " | ")+" |\n")
}

// must stops the whole run, since it is also called off the benchmark's goroutine.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		panic(err)
	}
}

// A sample is the speed of some operation.
type sample struct {
	Rate          float64 // a second
	P50, P99, Max time.Duration
	Sends         float64 // for each call, if counted
}

func (s sample) String() string {
	return thousands(s.Rate) + "/s, " + s.latencies()
}

func (s sample) latencies() string { return short(s.P50) + " / " + short(s.P99) }

func thousands(f float64) string {
	s := fmt.Sprintf("%.0f", f)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

func short(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Second, "s"}, {time.Millisecond, "ms"}, {time.Microsecond, "µs"}} {
		if d >= unit.size-unit.size/2000 {
			return fmt.Sprintf("%.3g %s", float64(d)/float64(unit.size), unit.name)
		}
	}
	return fmt.Sprintf("%d ns", d)
}

func summarize(latencies []time.Duration, elapsed time.Duration) sample {
	slices.Sort(latencies)
	n := len(latencies)
	return sample{Rate: float64(n) / elapsed.Seconds(), P50: latencies[n/2], P99: latencies[n*99/100], Max: latencies[n-1]}
}

// An op is one operation. n tells the calls apart, across goroutines too.
type op func(ctx context.Context, n int) error

// load runs an operation in a loop on several goroutines. Their context can be
// cancelled, as a server's would be.
func load(goroutines int, d time.Duration, do op) (latencies []time.Duration, elapsed time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	each := make([][]time.Duration, goroutines)
	var wg sync.WaitGroup
	start := time.Now()
	for g := range goroutines {
		wg.Go(func() {
			var own []time.Duration
			for n, before := g, time.Since(start); before < d || own == nil; n += goroutines {
				check(do(ctx, n))
				after := time.Since(start)
				own, before = append(own, after-before), after
			}
			each[g] = own
		})
	}
	wg.Wait()
	elapsed = time.Since(start)
	return slices.Concat(each...), elapsed
}

// trickle runs an operation at random times, with a mean gap between them.
func trickle(gap, d time.Duration, do op) (latencies []time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	next := func() time.Duration { return time.Duration(rand.ExpFloat64() * float64(gap)) }
	start := time.Now()
	for due := min(next(), d/2); due < d && time.Since(start) < d; due += next() {
		time.Sleep(due - time.Since(start))
		before := time.Now()
		check(do(ctx, len(latencies)))
		latencies = append(latencies, time.Since(before))
	}
	time.Sleep(d - time.Since(start))
	return latencies
}

// alternate runs operations on one goroutine, in turns so short that a disk's
// slow spells hit all alike.
func alternate(ops ...op) []sample {
	const turn = 20 * time.Millisecond
	latencies, elapsed := make([][]time.Duration, len(ops)), make([]time.Duration, len(ops))
	for range time.Duration(*rounds) * *window / turn {
		for i, do := range ops {
			l, d := load(1, turn, do)
			latencies[i], elapsed[i] = append(latencies[i], l...), elapsed[i]+d
		}
	}
	samples := make([]sample, len(ops))
	for i := range samples {
		samples[i] = summarize(latencies[i], elapsed[i])
	}
	return samples
}

// compare takes the contenders' samples in turn, so that noise hits all alike,
// and returns each one's median.
func compare(contenders ...func() sample) []sample {
	samples := make([][]sample, len(contenders))
	for range *rounds {
		for i, take := range contenders {
			samples[i] = append(samples[i], take())
		}
	}
	medians := make([]sample, len(contenders))
	for i, s := range samples {
		slices.SortFunc(s, func(a, b sample) int { return cmp.Compare(a.Rate, b.Rate) })
		medians[i] = s[len(s)/2]
	}
	return medians
}

func loaded(goroutines int, do op) func() sample {
	return func() sample { return summarize(load(goroutines, *window, do)) }
}

// timed samples a loop as a whole, for operations too quick to time one by one.
func timed(n int, loop func()) func() sample {
	return func() sample {
		start := time.Now()
		loop()
		return sample{Rate: float64(n) / time.Since(start).Seconds()}
	}
}

func (s sample) each() string { return short(time.Duration(1e9 / s.Rate)) }

const keyCount = 10_000

// Keys are 12 bytes long and values 32.
var (
	keys  = makeKeys(keyCount)
	value = strings.Repeat("v", 32)
)

func makeKeys(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprintf("key-%08d", i)
	}
	return keys
}

// pick spreads consecutive numbers over the keys.
func pick(keys []string, n int) string { return keys[n*7919%len(keys)] }

func filled(keys []string) Table {
	t := Table{Rows: make(map[string]string, len(keys))}
	for _, key := range keys {
		t.Rows[strings.Clone(key)] = strings.Clone(value)
	}
	return t
}
