// Package digest describes in a few bytes what some calls changed in a state, so
// that a process that runs them again can tell whether it got the same.
// docs/format.md defines the bytes.
//
// A value's hash is a sum with a term for each number, string and entry in it. The
// difference of two hashes therefore leaves out all that did not change, and is the
// same whether it is computed from whole states or from the places that the calls
// can have written. That keeps its cost in proportion to the calls.
//
// The sum is kept apart for each path of up to three field names, called a bucket.
// Binaries with different schemas compare the buckets that both have.
package digest
