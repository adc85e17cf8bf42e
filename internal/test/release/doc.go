// Package release tests that data stored by a release opens whole in today's code.
// Its own tests cover folders and savepoints, and integration/samples calls [Check]
// for the servers. Never make a sample again: add new ones.
//
// # How the samples were made
//
// testdata/1 was written by commit f304aaa, in format 1, and testdata/2 by commit
// 4b6c40b, in format 2. Each ran its own generator on the source in package shop, and
// its own runtime and syncctl on a real store. Records were limited to between 700
// and 5,000 bytes, so that small snapshots have several parts.
//
//	State     Format  Holds
//	stall     1, 2    Version 1 of the shop, not yet migrated. Format 2 ends with a spare.
//	shelf     1, 2    A generic state, with a snapshot in large parts and a call after it.
//	shop      1       A migrated state: a snapshot, then calls and transactions.
//	history   2       A migration, transactions, snapshots and a rewrite, all retained,
//	                  with actors, and keys on both sides of the last snapshot. It ends
//	                  with a spare.
//	upgraded  1 to 2  The first release's shop, upgraded in place by the second, with a
//	                  spare between two calls. On MySQL it began as an imported savepoint.
//	ordered   2       A snapshot, then the ordered calls of two writers that crashed. The
//	                  last two are unreported. One of those fails, as does a reported one.
//	imported  2       A savepoint of ordered, imported with its calls still unreported.
//	vetoed    2       Two such crashes, each followed by syncctl fail on one of the two
//	                  unreported calls, all retained.
//
// Keys and retained history last a hundred years. The savepoints are exports of the
// folder. Beside each sample, a file whose name ends in .want.json has what 4b6c40b read
// from it with the code in read.go. For format 1, f304aaa read the same final values.
//
// testdata/stored was written by f304aaa for the same source in a module of its own.
// A mutator that takes a runtime.Stamp has another fingerprint there than inside
// syncgen's module, so integration/samples/shop tests that sample.
package release
