// Package journal is a shared state's log without its Go types: the stored
// records, and what they mean. docs/format.md gives the bytes.
//
// A record is conditional if it was appended on the condition that its writer
// had read everything before it. Conditional records alone change the state,
// and each names its predecessor in a [Link]. The others (parts of snapshots,
// turns, notices) are appended anywhere, and may be repeated or orphaned.
//
// A [Cursor] follows a log and does no I/O. [Load] finds where to start one.
// They rest on these rules:
//
//   - A snapshot describes the position of the last conditional record that it
//     covers. The log is truncated through that position only once all the
//     snapshot's parts are durable. They lie after it, so they survive.
//   - The newest snapshot is the whole one that describes the greatest
//     position, not the last one written.
//   - An origin (an initial state, an import or a migration) is a snapshot whose
//     last part is conditional. It ranks at that part. No conditional record
//     lies between its parts, so truncation never takes only some of them.
//   - Unless the chain shows that nothing is missing, a load reads through a
//     tail taken after its first record arrived. Whatever truncation decided
//     that first record, the snapshot that allowed it lies before that tail.
package journal
