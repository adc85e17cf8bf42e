// Package release tests that the first release's binaries and today's can share a state.
//
// It builds the program in internal/test/release three ways: with the release, with
// the release's generated code on today's runtime, and generated afresh from the
// release's lock. SYNCGEN_RELEASE names a folder that holds the release's source.
// Without it, only the last two are built. .ci/check-release sets it.
package release
