// Package replica keeps the typed copies of a state: it tries calls on them, undoes
// those, applies patches, and judges what this binary may do with a log. It does no I/O,
// reads no clock, starts no goroutine and calls nothing but the user's code.
//
// Readers use the committed copy, in a [View]. A process that writes also has a working
// copy, on which it makes a [Draft]. These rules hold:
//
//   - The committed copy is the log's patches, applied in order. Only for an ordered
//     batch does it run ahead of the log: by the patches that its calls have made here,
//     which are compared with the log's when the report comes.
//   - The working copy is the committed copy plus the calls that are under way, so a
//     mutator meets only states that some order of calls gives.
//   - Footprints only narrow what is copied and compared, and are checked against the
//     whole state. Where the two copies differ, the committed one wins.
//   - Whatever else goes wrong, the way back is [Replica.Load].
package replica
