package simulation

// A mutant is the runtime with one rule taken out. Where the file has old, it gets new.
// In that, MUTANT is true only in this mutant's run, and either(c, a, b) is a if c is true.
type mutant struct{ rule, file, old, new string }

const (
	cursorFile    = "internal/journal/cursor.go"
	headerFile    = "internal/journal/header.go"
	loadFile      = "internal/journal/load.go"
	partsFile     = "internal/journal/parts.go"
	writersFile   = "internal/journal/writers.go"
	landmarkFile  = "internal/journal/landmark.go"
	flightFile    = "runtime/internal/commit/flight.go"
	compactorFile = "runtime/internal/compact/compactor.go"
	snapshotFile  = "runtime/internal/compact/snapshot.go"
	readerFile    = "runtime/internal/session/reader.go"
	replicaFile   = "runtime/internal/replica/replica.go"
	replayFile    = "runtime/internal/replica/replay.go"
)

// skip makes a condition false in the mutant, and force makes it true.
func skip(rule, file, condition string) mutant {
	return mutant{rule, file, condition, "(!MUTANT && (" + condition + "))"}
}

func force(rule, file, condition string) mutant {
	return mutant{rule, file, condition, "(MUTANT || (" + condition + "))"}
}

var mutants = []mutant{
	// Snapshots, loading and migration.
	{"a snapshot describes the last counted record", compactorFile,
		"Position: s.Cursor.Position", "Position: either(MUTANT, s.Cursor.Read, s.Cursor.Position)"},
	{"truncate only when all parts are durable", snapshotFile,
		"	for i := range parts {", "if MUTANT { _ = w.session.Log.Truncate(w.session.Health.Life, w.through) }\nfor i := range parts {"},
	force("the newest snapshot describes the greatest position", loadFile, "whole.describes >= l.newest.describes"),
	{"duplicate parts are ignored", partsFile, "a.parts[r.Seq] = ", "a.parts[either(MUTANT, uint64(len(a.parts)), r.Seq)] = "},
	force("a load reads through a tail taken after its first record", loadFile, "tail <= l.read"),
	{"only a conditional record vouches for a load", loadFile, "e.Kind.Conditional()", "(e.Kind.Conditional() || MUTANT && e.Kind == KindOrdered)"},
	{"a missing start is never a fresh start", loadFile, "if !l.born {", "if !l.born || MUTANT && l.newest == nil {"},
	{"an initial state's last part is conditional", "internal/journal/create.go",
		"seg.Append(ctx, img.Cursor.Read, last)", "seg.Append(ctx, either(MUTANT, segment.Any, img.Cursor.Read), last)"},
	{"an origin commits only if nothing changed", flightFile,
		"case a.Err != nil || a.Moved:", "case a.Err != nil || a.Moved && !(MUTANT && f.record.Kind == journal.KindOrigin):"},
	{"an origin ranks at its last part", partsFile, "a.describes = at", "a.describes = either(MUTANT, a.first, at)"},
	{"a migration truncates only before its first part", "runtime/migrate.go",
		"journal.Through(head.Landmarks, position)", "either(MUTANT, m.cursor.Position-1, journal.Through(head.Landmarks, position))"},
	{"a rewrite truncates only before its first part", "runtime/rewrite.go",
		"journal.Through(base.Landmarks, base.Start)", "journal.Through(base.Landmarks, either(MUTANT, base.Position-1, base.Start))"},

	// Doubt.
	{"a call in doubt is not run again", flightFile, "case outcome == journal.Landed:", "case outcome == journal.Landed && (!MUTANT || ordered):"},
	{"a rewrite in doubt is not run again", flightFile, "case f.proposal.Rewrite:", "case f.proposal.Rewrite && !MUTANT:"},
	{"only success or the log settles a doubt", flightFile,
		"	case retry.Fatal(a.Err):", "case MUTANT && errors.Is(a.Err, segment.ErrRejected):\nreturn w.done(Failed, a.Err)\ncase retry.Fatal(a.Err):"},
	{"ordered calls are sent anew only if no copy can count", flightFile,
		"passed = !w.cursor.Admits(", "passed = MUTANT && passed || !w.cursor.Admits("},
	skip("a writer that may have been evicted is told so", writersFile, "!known && w.evicted > mark"),
	{"a refusal is confirmed against the tail", "runtime/calls.go",
		"r.Work.ran && r.Work.confirmed", "r.Work.ran && (r.Work.confirmed || MUTANT && r.Work.err != nil)"},

	// Whether an ordered record counts.
	skip("a duplicate is void", cursorFile, "r.Seq <= c.Writers.last[r.Writer].seq"),
	{"a duplicate is void after its writer's next record too", cursorFile,
		"r.Seq <= c.Writers.last[r.Writer].seq", "r.Seq <= c.Writers.last[r.Writer].seq && (!MUTANT || r.Seq == c.Writers.last[r.Writer].seq)"},
	force("a record is void if its basis has another hash", headerFile, "h.recent[len(h.recent)-int(age)].before == basis.Checksum"),
	{"a record is void if the head has another hash", headerFile, "return basis == h.Basis()", "return basis == h.Basis() || MUTANT && basis.Count == h.Count"},
	{"a record is void if its basis is too old", headerFile, "len(h.recent)+1-MaxAge", "either(MUTANT, 0, len(h.recent)+1-MaxAge)"},
	force("a record is void after one of another schema", headerFile, "schema == h.author"),
	{"a change of schema ends the recent records", headerFile, "h.recent, h.author = nil,", "h.recent, h.author = either(MUTANT, h.recent, nil),"},
	{"a record is void after a schema, seal or origin", headerFile,
		"		h.recent = nil\n", "h.recent = either(MUTANT, append(h.recent, recentBatch{before, 0}), nil)\n"},
	{"snapshots carry the recent records", "internal/journal/annex.go",
		"s.recent, previous = append(s.recent, r),", "s.recent, previous = either(MUTANT, nil, append(s.recent, r)),"},
	{"a stamp is raised to the times since its basis", headerFile, "max(stamp, between.sent)", "max(stamp, either(MUTANT, stamp, between.sent))"},
	{"a stamp is raised to no earlier time", headerFile,
		"h.recent[len(h.recent)-int(h.Count-r.Basis.Count):]", "h.recent[either(MUTANT, 0, len(h.recent)-int(h.Count-r.Basis.Count)):]"},

	// Outcomes.
	skip("the first report wins", cursorFile, "c.Pending[0].Number != number"),
	force("a receipt from another history is void", cursorFile, "c.reaches(r.Basis)"),
	{"a veto voids the reports that were made without it", cursorFile, "		c.count(at, r)\n		c.veto(", "if !MUTANT { c.count(at, r) }\nc.veto("},
	{"a veto that was compacted away takes effect", replicaFile, "|| whole)", "|| whole && !MUTANT)"},
	{"a reported failure takes no revision", cursorFile, "b.fail(failed)", "b.fail(either(MUTANT, nil, failed))"},
	skip("a conditional record leaves nothing unreported", cursorFile, "r.Link != c.Link || len(c.Pending) > 0"),
	skip("a snapshot waits for the reports that it rests on", snapshotFile, "w.unreported != 0"),
	skip("another schema's calls wait for their report", replicaFile, "!r.ledger.overdue(b, now)"),
	skip("a report is compared with the local outcome", replicaFile, "b != nil && !r.wrong"),
	force("a replay is compared with the writer's digest", replayFile, `finding.Path == "" && !unproven`),
	skip("another body does not decide an ordered call", replayFile, "rewritten && b.Unreported"),
	force("the first of two runs is kept", "runtime/internal/replica/copies.go", "c.digests.Repeats(v.state, &c.ran)"),
	{"a small state does not rely on its footprints", "runtime/internal/replica/copies.go",
		"		if restored && compare {", "if restored && compare && !MUTANT {"},
	force("a call with a key is conditional", "runtime/ordered.go", `w.label.key == ""`),
	{"snapshots carry the keys", "internal/journal/annex.go", "appendKeys(b, s.Keys.list)", "appendKeys(b, either(MUTANT, nil, s.Keys.list))"},

	// What the log keeps.
	{"an ordered record is kept for its writer", cursorFile, "c.noteBatch(r, at)", "c.noteBatch(r, either(MUTANT, 0, at))"},
	force("only a later record of its writer releases it", writersFile, "seq > last.seq"),
	force("a snapshot before a held record is kept", landmarkFile, "kept[1].Start < held"),
	force("a snapshot before the retention is kept", landmarkFile, "kept[1].Time <= now-int64(c.Retention)"),
	{"a record is held for ten seconds", "runtime/internal/compact/schedule.go", "> holdTime", "> either(MUTANT, holdTime/4, holdTime)"},
	skip("a writer reaches back for its results", readerFile, "r.Replica.Swallows(img.Snapshot)"),

	// Lost records.
	skip("a read recognizes the last record", cursorFile, "err != nil || stored.Position != c.Read || sum != c.readChecksum"),
	skip("a reload continues the handle's history", cursorFile, "!c.Writers.Continues(&earlier.Writers)"),
	skip("a snapshot covers only records that the log holds", cursorFile, "!c.Writers.Continues(&s.Writers)"),
	skip("a tail does not go back", readerFile, "tail < r.Cursor.Read"),
	skip("an appended record is found again", flightFile, "f.at != 0 && w.cursor.Read >= f.at"),
}
