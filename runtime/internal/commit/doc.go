// Package commit decides what a writer sends to the log next, and what an answer
// means. It does no I/O, reads no clock and starts no goroutine: given the time and
// the answer to the last [Step], a [Writer] returns the next one.
//
// These rules make every call happen exactly once:
//
//   - A writer has one record in flight, and sends no other batch until it knows
//     that this one has counted or never will, or has told its callers that it
//     cannot know.
//   - After an unclear answer it sends the same bytes again. Of a conditional
//     record, which goes to the same position, at most one copy can land. Of an
//     ordered one, at most one copy counts.
//   - Only success or the log ends a doubt. An error, even a definite one,
//     speaks for its own send alone.
//
// Plain retry starves the slower of two writers. So, as sync.Mutex does, a writer
// that has lost for long switches mode: it appends a request for a turn, and the
// others hold back until it has committed or the request has expired. Safety never
// depends on turns, nor on the choice between conditional and ordered records.
package commit
