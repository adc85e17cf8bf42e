// Package file is a backend that keeps its segments in a folder on a local disk.
// Any number of processes may share the folder, and an append is on stable
// storage before it returns. docs/file.md describes the limits and how to
// recover from damage, and docs/spec/file.md the format.
//
// # How it works
//
// A segment is a directory. Its records lie in a run of log files, and a small
// head file says how far they reach. An append takes the segment's lock, writes
// the record over zeros, syncs once, and then publishes the record by writing
// the head. Readers take no lock, and go no further than the head says.
//
// Writers that call Exchange give up the lock before the sync, and so form a
// group of records that one of them syncs and publishes.
//
// These invariants hold whenever a process is killed or the power is cut:
//
//   - The head never covers a record that is not durable. So nobody reads a
//     record that could still be lost, and whatever is wrong with a record that
//     the head covers is damage, to be reported and never repaired.
//   - A record is written only once all before it are durable, other than those
//     of its group. So only the last record, or the last group, can be torn.
//   - An append does not sync the head, which may therefore fall behind. So
//     whoever takes the lock first looks past the head, and commits every whole
//     record there: it may have been acknowledged.
//   - A log file is removed only after a head that drops it is durable. So a
//     missing file is never taken for a truncation.
//   - A log file is trimmed, by putting a shorter copy in its place, only after
//     a head that drops what it loses is durable. Whoever adds a record to the
//     copy first syncs its name. So either file will do after a crash.
//   - Every file's name starts with its segment's random id. So a handle cannot
//     reach a later segment of the same name.
package file
