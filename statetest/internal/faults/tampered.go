package faults

import (
	"context"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/verify"
	"github.com/syncgen/syncgen/runtime/wire"
)

// OpenNarrowBank is [OpenBank] with a footprint that leaves out the fees.
func OpenNarrowBank(ctx context.Context, store segment.Store, name string, initial Bank, opts ...runtime.Option) (*SharedBank, error) {
	schema := bankCodec{}.schema()
	schema.Mutators[0].Footprint = func(f *wire.Footprint, _ BankUpdate, _ *Bank, _ runtime.Stamp) { f.Add(wire.Field("Cash")) }
	s, err := runtime.Open(ctx, store, name, schema, initial, opts...)
	return &SharedBank{s}, err
}

// OpenStaleBank is [OpenBank] as if the source had been edited since go generate.
func OpenStaleBank(ctx context.Context, store segment.Store, name string, initial Bank, opts ...runtime.Option) (*SharedBank, error) {
	schema := bankCodec{}.schema()
	schema.Source = &verify.Source{Files: schema.Source.Files, Common: []uint32{1}}
	s, err := runtime.Open(ctx, store, name, schema, initial, opts...)
	return &SharedBank{s}, err
}
