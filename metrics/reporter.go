package metrics

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/syncgen/syncgen/runtime"
)

// A reporter holds one meter's instruments, and the open handles that report to it.
// An observed value is taken over all of them, whichever call of [Report] each came from.
type reporter struct {
	meter        metric.Meter
	registration metric.Registration

	callDuration                        metric.Float64Histogram
	batchSize                           metric.Int64Histogram
	conflicts, compactions, divergences metric.Int64Counter
	lag                                 metric.Float64ObservableGauge
	logSize                             metric.Int64ObservableGauge
	open, blocked                       metric.Int64ObservableUpDownCounter

	mu      sync.Mutex
	handles map[*handle]bool
}

var (
	// reporters has an entry for each meter with an open handle.
	reporters   = map[metric.Meter]*reporter{}
	reportersMu sync.Mutex
)

func join(meter metric.Meter, h *handle) {
	reportersMu.Lock()
	defer reportersMu.Unlock()
	if reporters[meter] == nil {
		reporters[meter] = newReporter(meter)
	}
	h.reporter = reporters[meter]
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handles[h] = true
}

func (r *reporter) leave(h *handle) {
	reportersMu.Lock()
	defer reportersMu.Unlock()
	r.mu.Lock()
	r.count(context.Background(), h)
	delete(r.handles, h)
	last := len(r.handles) == 0
	r.mu.Unlock()

	if !last {
		return
	}
	delete(reporters, r.meter)
	if r.registration != nil {
		if err := r.registration.Unregister(); err != nil {
			otel.Handle(err)
		}
	}
}

// newReporter goes on after an error, since a meter returns a usable instrument with one.
func newReporter(meter metric.Meter) *reporter {
	r := &reporter{meter: meter, handles: map[*handle]bool{}}
	var errs [10]error
	r.callDuration, errs[0] = meter.Float64Histogram("syncgen.call.duration", metric.WithUnit("s"),
		metric.WithDescription("How long a call took."),
		metric.WithExplicitBucketBoundaries(.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10))
	r.batchSize, errs[1] = meter.Int64Histogram("syncgen.batch.size", metric.WithUnit("{call}"),
		metric.WithDescription("The calls in a committed record."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256, 1024))
	r.conflicts, errs[2] = meter.Int64Counter("syncgen.conflicts", metric.WithUnit("{conflict}"),
		metric.WithDescription("Appends that found the log had moved."))
	r.compactions, errs[3] = meter.Int64Counter("syncgen.compactions", metric.WithUnit("{compaction}"),
		metric.WithDescription("Compactions finished."))
	r.divergences, errs[4] = meter.Int64Counter("syncgen.divergences", metric.WithUnit("{divergence}"),
		metric.WithDescription("Times that a copy was found to be wrong."))
	r.lag, errs[5] = meter.Float64ObservableGauge("syncgen.lag", metric.WithUnit("s"),
		metric.WithDescription("The time since the stalest open handle had read its whole log."))
	r.open, errs[6] = meter.Int64ObservableUpDownCounter("syncgen.handles", metric.WithUnit("{handle}"),
		metric.WithDescription("Open handles."))
	r.logSize, errs[7] = meter.Int64ObservableGauge("syncgen.log.size", metric.WithUnit("By"),
		metric.WithDescription("The size since the newest snapshot of the longest open log."))
	r.blocked, errs[8] = meter.Int64ObservableUpDownCounter("syncgen.compaction.blocked", metric.WithUnit("{handle}"),
		metric.WithDescription("Open handles that cannot compact."))
	r.registration, errs[9] = meter.RegisterCallback(r.collect, r.lag, r.open, r.logSize, r.blocked)
	if err := errors.Join(errs[:]...); err != nil {
		otel.Handle(err)
	}
	return r
}

// A summary is the observed values of the handles that share their labels.
type summary struct {
	labels                 attribute.Set
	lag                    time.Duration
	open, logSize, blocked int64
}

func (r *reporter) collect(ctx context.Context, o metric.Observer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	summaries := map[attribute.Distinct]summary{}
	for h := range r.handles {
		stats, s := r.count(ctx, h), summaries[h.labels.Equivalent()]
		s.labels, s.open = h.labels, s.open+1
		s.lag, s.logSize = max(s.lag, time.Since(stats.Confirmed)), max(s.logSize, int64(stats.LogBytes))
		if stats.CompactionBlocked != nil {
			s.blocked++
		}
		summaries[h.labels.Equivalent()] = s
	}
	for _, s := range summaries {
		labels := metric.WithAttributeSet(s.labels)
		o.ObserveFloat64(r.lag, s.lag.Seconds(), labels)
		o.ObserveInt64(r.open, s.open, labels)
		o.ObserveInt64(r.logSize, s.logSize, labels)
		o.ObserveInt64(r.blocked, s.blocked, labels)
	}
	return nil
}

// count adds to the counters what a handle has done since the last time, so that
// they do not fall when it closes. The caller holds mu.
func (r *reporter) count(ctx context.Context, h *handle) runtime.Stats {
	stats, labels := h.stats(), metric.WithAttributeSet(h.labels)
	r.conflicts.Add(ctx, int64(stats.Conflicts-h.counted.Conflicts), labels)
	r.compactions.Add(ctx, int64(stats.Compactions-h.counted.Compactions), labels)
	r.divergences.Add(ctx, int64(stats.Divergences-h.counted.Divergences), labels)
	h.counted = stats
	return stats
}
