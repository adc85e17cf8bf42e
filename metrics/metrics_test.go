package metrics_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/metrics"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/statetest"
)

// collect returns each series' value, or for a histogram its count, under its name
// and its attributes' values.
func collect(t *testing.T, reader sdk.Reader) map[string]float64 {
	var data metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for _, m := range data.ScopeMetrics[0].Metrics {
		add := func(attrs attribute.Set, value float64) {
			name := strings.TrimPrefix(m.Name, "syncgen.")
			for _, attr := range attrs.ToSlice() {
				name += " " + attr.Value.AsString()
			}
			series[name] = value
		}
		switch data := m.Data.(type) {
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Count))
			}
		case metricdata.Histogram[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Count))
			}
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Value))
			}
		case metricdata.Gauge[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Value))
			}
		case metricdata.Gauge[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, p.Value)
			}
		}
	}
	return series
}

func open(t *testing.T, store segment.Store, name string, opts ...runtime.Option) *bank.SharedBank {
	b, err := bank.OpenBank(t.Context(), store, name, bank.Bank{}, append(opts, runtime.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func wantSeries(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if v, ok := got[name]; !ok || v != value {
			t.Errorf("%s is not %v in %v", name, value, got)
		}
	}
}

func TestCallsByOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, reader, store := t.Context(), sdk.NewManualReader(), statetest.NewStore(memory.New())
		b := open(t, store, "bank", metrics.Report(sdk.NewMeterProvider(sdk.WithReader(reader))))
		within := func(d time.Duration) context.Context {
			ctx, cancel := context.WithTimeout(ctx, d)
			t.Cleanup(cancel)
			return ctx
		}
		_, _ = b.Deposit(ctx, 0, 0, 1)
		_, _ = b.Deposit(ctx, 0, 0, 1)
		_, _ = b.Transfer(ctx, 0, 0, 1, 100)
		_ = b.Divide(ctx, 0, 0)
		_, _ = b.SetMemo(ctx, make([]byte, 64<<20))
		_, _ = b.Deposit(within(0), 0, 0, 1)
		store.LoseRequest()
		_, _ = b.Deposit(within(time.Second), 0, 0, 1)

		// The first attribute of a call that has failed is error.type.
		wantSeries(t, collect(t, reader), map[string]float64{
			"call.duration Deposit ok": 2, "call.duration refused Transfer refused": 1, "call.duration panic Divide panic": 1,
			"call.duration failed SetMemo failed": 1, "call.duration timeout Deposit timeout": 1, "call.duration unknown Deposit unknown": 1,
			"batch.size": 2,
		})
	})
}

func TestHandlesShareTheirSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, reader, store := t.Context(), sdk.NewManualReader(), memory.New()
		provider := sdk.NewMeterProvider(sdk.WithReader(reader))
		idle := open(t, store, "tenant/1", metrics.Report(provider), runtime.Manual())
		time.Sleep(time.Minute)
		a, b := open(t, store, "tenant/2", metrics.Report(provider)), open(t, store, "tenant/2", metrics.Report(provider))
		_, _ = a.Deposit(ctx, 0, 0, 1)
		_ = a.Compact(ctx)
		_, _ = b.Deposit(ctx, 0, 0, 1)

		got := collect(t, reader)
		wantSeries(t, got, map[string]float64{
			"handles": 3, "conflicts": 1, "compactions": 1, "divergences": 0, "compaction.blocked": 0,
			"lag": time.Since(idle.Stats().Confirmed).Seconds(), "log.size": float64(b.Stats().LogBytes),
		})
		if names := fmt.Sprint(got); strings.Contains(names, "tenant") || got["lag"] < 60 || got["log.size"] == 0 {
			t.Errorf("got %s", names)
		}

		// Counters keep what closed handles did, even since the last collection.
		_ = b.Compact(ctx)
		_, _, _ = idle.Close(), a.Close(), b.Close()
		open(t, store, "tenant/3", metrics.Report(provider))
		wantSeries(t, collect(t, reader), map[string]float64{"handles": 1, "lag": 0, "conflicts": 1, "compactions": 2})
	})
}

func TestLabel(t *testing.T) {
	reader, store := sdk.NewManualReader(), memory.New()
	report := metrics.Report(sdk.NewMeterProvider(sdk.WithReader(reader)), metrics.Label(func(name string) string { return name[:1] }))
	for _, name := range []string{"a1", "a2", "b1"} {
		_, _ = open(t, store, name, report).Deposit(t.Context(), 0, 0, 1)
	}
	wantSeries(t, collect(t, reader), map[string]float64{"handles a": 2, "handles b": 1, "call.duration Deposit ok a": 2})
}

// Values that add up across processes are sums, and the largest of several are gauges.
func TestKindsOfInstrument(t *testing.T) {
	reader := sdk.NewManualReader()
	open(t, memory.New(), "bank", metrics.Report(sdk.NewMeterProvider(sdk.WithReader(reader))))
	var data metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	var upDown []string
	for _, m := range data.ScopeMetrics[0].Metrics {
		if sum, ok := m.Data.(metricdata.Sum[int64]); ok && !sum.IsMonotonic {
			upDown = append(upDown, m.Name)
		}
	}
	if got := strings.Join(upDown, " "); got != "syncgen.handles syncgen.compaction.blocked" {
		t.Errorf("the UpDownCounters are %s", got)
	}
}

func TestOddNamesLeavePrometheusWorking(t *testing.T) {
	registry, store := prometheus.NewRegistry(), memory.New()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		t.Fatal(err)
	}
	provider := sdk.NewMeterProvider(sdk.WithReader(reader))
	// The label cuts the last name in the middle of a character.
	report := metrics.Report(provider, metrics.Label(func(name string) string { return name[1:min(5, len(name))] }))
	for _, name := range []string{"/acme", "/", "/\"\n\\}", "/caf\xe9", "/caf\xff", "/café"} {
		_, _ = open(t, store, name, report).Deposit(t.Context(), 0, 0, 1)
	}
	_, _ = open(t, store, "unlabelled", metrics.Report(provider)).Transfer(t.Context(), 0, 0, 1, 100)

	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`syncgen_handles{syncgen_state="acme"} 1`, "syncgen_handles{syncgen_state=\"caf\ufffd\"} 3",
		`syncgen_handles{syncgen_state="\"\n\\}"} 1`, "syncgen_handles 2", `error_type="refused"`,
	} {
		if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), want) {
			t.Fatalf("want %s, got status %d and\n%s", want, w.Code, w.Body)
		}
	}
}
