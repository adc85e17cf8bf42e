// Flags is a feature-flag service for many tenants. Run as many replicas as you like
// on one store: each answers from its own copy, and any of them takes writes.
//
// Usage:
//
//	flags [-store URL] [-listen ADDRESS]
//	flags [-store URL] admin TENANT COMMAND...
//
// It serves:
//
//	PUT    /tenants/T               create a tenant
//	PUT    /tenants/T/flags/F       set a rule, such as: plan == "pro" || percent(20)
//	DELETE /tenants/T/flags/F       remove a flag
//	GET    /tenants/T/flags/F?A=V   whether it is on for the user with those attributes
//	GET    /tenants/T/flags[?at=R]  every rule, now or at a revision
//	GET    /tenants/T/events        each change as a server-sent event; Last-Event-ID resumes
//	GET    /metrics                 for Prometheus
//
// A write answers with its revision. It is safe to repeat with the same Idempotency-Key,
// and is logged under its From header. A read with Min-Revision waits for that revision.
// A stream starts with the id of the current revision, so to keep a copy of the rules,
// open the stream and then list them with that id as Min-Revision.
// Nobody is authenticated, so it listens on loopback unless told otherwise.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/exporters/prometheus"
	sdk "go.opentelemetry.io/otel/sdk/metric"

	"github.com/syncgen/syncgen/admin"
	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/metrics"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

var (
	storeURL = flag.String("store", "flags-data", "a folder or a store's URL")
	listen   = flag.String("listen", "127.0.0.1:8080", "the address to serve on")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "flags:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 1 || len(args) > 1 && args[0] != "admin" {
		return errors.New("want no arguments, or: admin TENANT COMMAND")
	}
	store, err := backends.Open(ctx, *storeURL)
	if err != nil {
		return err
	}
	defer store.Close()
	if len(args) == 0 {
		return serve(ctx, store)
	}

	flags, err := openTenant(ctx, store, args[1], runtime.MustExist())
	if err != nil {
		return err
	}
	defer flags.Close()
	return admin.Run(ctx, flags, args[2:], os.Stdin, os.Stdout)
}

func openTenant(ctx context.Context, store segment.Store, tenant string, opts ...runtime.Option) (*SharedFlags, error) {
	return OpenFlags(ctx, store, "flags/"+tenant, Flags{}, opts...)
}

func serve(ctx context.Context, store segment.Store) error {
	exporter, err := prometheus.New()
	if err != nil {
		return err
	}
	report := metrics.Report(sdk.NewMeterProvider(sdk.WithReader(exporter)))
	tenants := runtime.NewRegistry(func(ctx context.Context, tenant string) (*SharedFlags, error) {
		return openTenant(ctx, store, tenant, runtime.MustExist(), runtime.Follow(), report)
	}, 1000)
	defer tenants.Close()

	mux := routes(store, tenants)
	mux.Handle("GET /metrics", promhttp.Handler())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *listen)
	if err != nil {
		return err
	}
	fmt.Printf("serving http://%s\n", listener.Addr())

	server := &http.Server{Handler: mux, ReadHeaderTimeout: patience}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // clients repeat their writes elsewhere
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
