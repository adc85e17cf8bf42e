// Package evolvetest has only tests. They hold the generator and the runtime,
// together, to what docs/evolving.md says.
package evolvetest
