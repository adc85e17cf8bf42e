// Package journal is a shared state's log without its Go types: the stored
// records, and what they mean. docs/format.md gives the bytes.
//
// The records that count form a chain, and only they can change the state. A
// conditional record was appended on the condition that its writer had read the
// whole log, so it always counts. An ordered record was appended anywhere, and
// counts if [Header.Admits] says so. Which of its calls failed is not known until a
// later record reports it. A veto is appended anywhere, and always counts. All other
// records (parts of snapshots, turns, receipts) are appended anywhere, and may be
// repeated or orphaned.
//
// A [Cursor] follows a log and does no I/O. [Load] finds where to start one for
// the present, and [Find] for the past. They rest on these rules:
//
//   - Whether a record counts depends only on the [Header] before it, which
//     snapshots carry. So all readers agree, wherever they started.
//   - A snapshot describes the position of the last counted record that it
//     covers, and is written only once all those records are reported. The log is
//     truncated through that position only once all the snapshot's parts are
//     durable. They lie after it, so they survive.
//   - The newest snapshot is the whole one that describes the greatest
//     position, not the last one written.
//   - An origin (an initial state, an import, a migration or a rewrite) is a
//     snapshot whose last part is conditional. It ranks at that part. No counted
//     record lies between its parts, so truncation never takes only some of them.
//   - Unless the chain shows that nothing is missing, a load reads through a
//     tail taken after its first record arrived. Whatever truncation decided
//     that first record, the snapshot that allowed it lies before that tail.
package journal
