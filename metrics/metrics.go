// Package metrics reports on shared states to OpenTelemetry:
//
//	ledger, err := OpenLedger(ctx, store, "bank/main", Ledger{}, metrics.Report(provider))
//
// The instruments are:
//
//	syncgen.call.duration       seconds that a call took, by method and outcome
//	syncgen.batch.size          calls in a committed record
//	syncgen.conflicts           appends that found the log had moved
//	syncgen.compactions         compactions finished
//	syncgen.divergences         times that a copy was found to be wrong
//	syncgen.handles             open handles
//	syncgen.lag                 seconds since the stalest of them had read its whole log
//	syncgen.log.size            bytes since the newest snapshot, in the longest of their logs
//	syncgen.compaction.blocked  open handles that cannot compact
//
// A call's outcome is ok, refused (by the mutator), panic, timeout, canceled, unknown
// ([runtime.ErrOutcomeUnknown]) or failed (any other error from the runtime). Every
// outcome but ok is also given as error.type.
package metrics

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/runtime"
)

// The attributes' keys.
const (
	stateKey   = attribute.Key("syncgen.state")
	methodKey  = attribute.Key("syncgen.method")
	outcomeKey = attribute.Key("syncgen.outcome")
	errorKey   = attribute.Key("error.type")
)

// Report returns an option that has a handle report to provider or, if that is nil,
// to the global one. All handles share their series, however many states there are,
// unless [Label] says otherwise. Faults in reporting go to [otel.Handle].
func Report(provider metric.MeterProvider, opts ...Option) runtime.Option {
	if provider == nil {
		provider = otel.GetMeterProvider()
	}
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	meter := provider.Meter("github.com/syncgen/syncgen/metrics")
	return runtime.WithMonitor(func(name string, stats func() runtime.Stats) runtime.Monitor {
		h := &handle{stats: stats, labels: o.labels(name)}
		join(meter, h)
		return runtime.Monitor{Call: h.call, Commit: h.commit, Close: h.close}
	})
}

// An Option changes what is reported.
type Option func(*options)

type options struct {
	label func(name string) string
}

// Label gives every series the attribute syncgen.state, with the value that label
// returns for the state's name. Each value is a further set of series, so with a
// state for each tenant return a kind of state rather than its name. Bytes that
// are not UTF-8 become U+FFFD, and an empty value leaves the attribute out.
func Label(label func(name string) string) Option { return func(o *options) { o.label = label } }

// labels returns the attributes of a state's series. A name may hold any bytes, but
// exporters fail a whole collection over one value that is not UTF-8. Prometheus
// takes an empty value for none, and would then see one series twice.
func (o options) labels(name string) attribute.Set {
	if o.label != nil {
		if value := strings.ToValidUTF8(o.label(name), "\ufffd"); value != "" {
			return attribute.NewSet(stateKey.String(value))
		}
	}
	return attribute.NewSet()
}

// A handle reports on one open handle of a state.
type handle struct {
	*reporter
	labels attribute.Set
	stats  func() runtime.Stats
	// counted has the figures that the counters include so far. The reporter's mu guards it.
	counted runtime.Stats
}

func (h *handle) call(ctx context.Context, method string, took time.Duration, err error) {
	result := outcome(err)
	attrs := append(h.labels.ToSlice(), methodKey.String(method), outcomeKey.String(result))
	if err != nil {
		attrs = append(attrs, errorKey.String(result))
	}
	h.callDuration.Record(ctx, took.Seconds(), metric.WithAttributes(attrs...))
}

func (h *handle) commit(calls int) {
	h.batchSize.Record(context.Background(), int64(calls), metric.WithAttributeSet(h.labels))
}

func (h *handle) close() { h.leave(h) }

func outcome(err error) string {
	_, panicked := errors.AsType[*runtime.PanicError](err)
	_, ours := errors.AsType[inspect.RuntimeError](err)
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, runtime.ErrOutcomeUnknown):
		return "unknown"
	case panicked:
		return "panic"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, context.Canceled):
		return "canceled"
	case ours:
		return "failed"
	}
	return "refused"
}
