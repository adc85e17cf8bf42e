// Package replica keeps the typed copies of a state: it runs calls on them, undoes
// and checks those, and judges what this binary may do with a log. It does no I/O,
// reads no clock and starts no goroutine.
//
// Readers use the committed copy, in a [View]. Every call runs first on the working
// copy, whoever made it, and reaches the committed copy only once it has succeeded
// there and has changed what its writer says that it changed. These rules hold:
//
//   - The working copy is the committed copy plus the calls that are under way.
//     Footprints only make undoing those cheap. For a small state the result is
//     compared or replaced each time, and for a large one it is sampled.
//   - A copy that cannot reproduce a batch stops before it: the replica is stalled.
//   - If two runs of a call differ within this process, the first one is kept,
//     since that is the one that its caller and the digest have seen.
//   - An ordered call is tried out on a third copy, the rehearsal, which is only
//     roughly up to date. No caller is ever given an answer from it.
package replica
