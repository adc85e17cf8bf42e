// Package journal is a shared state's log without its Go types: the stored
// records, and what they mean. docs/spec/log.md gives the bytes.
//
// The records that count form a chain, and only they can change the state. A
// conditional record was appended on the condition that its writer had read the
// whole log, so it always counts, and its calls come with their patches. An ordered
// record was appended anywhere, and counts if [Header.Admits] says so. What its calls
// did is not known until a later record reports it. A veto is appended anywhere, and
// always counts. All other records (parts, turns, receipts) are appended anywhere, and
// may be repeated or orphaned.
//
// A [Cursor] follows a log and does no I/O. [Load] finds where to start one for the
// present, and a [History] reads the past. They rest on these rules:
//
//   - Whether a record counts depends only on the [Header] before it, which
//     snapshots carry. So all readers agree, wherever they started.
//   - A snapshot describes the position of the last counted record that it
//     covers, and is written only once all those records are reported. The log is
//     truncated through that position only once all the snapshot's parts are
//     durable. They lie after it, so they survive.
//   - The newest snapshot is the whole one that describes the greatest
//     position, not the last one written.
//   - An origin (an initial state, an import, an upgrade or a migration) is a
//     snapshot whose last part is conditional. It ranks at that part.
//   - No counted record lies between a conditional record and its parts, and a
//     receipt's parts lie after all that it reports on. So truncation never takes the
//     parts of a record that still matters.
//   - Unless the chain shows that nothing is missing, a load reads through a
//     tail taken after its first record arrived. Whatever truncation decided
//     that first record, the snapshot that allowed it lies before that tail.
package journal
