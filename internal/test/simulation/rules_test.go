package simulation

// A mutant is the runtime with one rule taken out. Where the file has old, it gets new.
// In that, MUTANT is true only in this mutant's run, and either(c, a, b) is a if c is true.
type mutant struct{ rule, file, old, new string }

const (
	cursorFile     = "internal/journal/cursor.go"
	headerFile     = "internal/journal/header.go"
	landmarkFile   = "internal/journal/landmark.go"
	loadFile       = "internal/journal/load.go"
	partsFile      = "internal/journal/parts.go"
	reportFile     = "internal/journal/report.go"
	snapshotFile   = "internal/journal/snapshot.go"
	writersFile    = "internal/journal/writers.go"
	flightFile     = "runtime/internal/commit/flight.go"
	agendaFile     = "runtime/internal/engine/agenda.go"
	compactionFile = "runtime/internal/engine/compaction.go"
	compactorFile  = "runtime/internal/engine/compactor.go"
	feedFile       = "runtime/internal/engine/feed.go"
	keysFile       = "runtime/internal/engine/keys.go"
	planFile       = "runtime/internal/engine/plan.go"
	readerFile     = "runtime/internal/engine/reader.go"
	senderFile     = "runtime/internal/engine/sender.go"
	writeFile      = "runtime/internal/engine/write.go"
	draftFile      = "runtime/internal/replica/draft.go"
	replayFile     = "runtime/internal/replica/replay.go"
	replicaFile    = "runtime/internal/replica/replica.go"
	trialFile      = "runtime/internal/replica/trial.go"
	trustFile      = "runtime/internal/replica/trust.go"
)

// skip makes a condition false in the mutant, and force makes it true.
func skip(rule, file, condition string) mutant {
	return mutant{rule, file, condition, "(!MUTANT && (" + condition + "))"}
}

func force(rule, file, condition string) mutant {
	return mutant{rule, file, condition, "(MUTANT || (" + condition + "))"}
}

// omit leaves a statement out of the mutant.
func omit(rule, file, statement string) mutant {
	return mutant{rule, file, statement, "if !MUTANT { " + statement + " }"}
}

// swap gives the mutant another value for an expression.
func swap(rule, file, expression, other string) mutant {
	return mutant{rule, file, expression, "either(MUTANT, " + other + ", " + expression + ")"}
}

var mutants = []mutant{
	// Snapshots, loading and migration.
	{"a snapshot describes the last counted record", planFile,
		"position: cursor.Position", "position: either(MUTANT, cursor.Read, cursor.Position)"},
	{"truncate only when all parts are durable", compactionFile,
		"	parts, err := journal.Split(", "if MUTANT { _ = c.engine().log.Truncate(c.engine().health.life, c.through) }\nparts, err := journal.Split("},
	force("the newest snapshot describes the greatest position", loadFile, "whole.describes >= l.newest.describes"),
	{"duplicate parts are ignored", partsFile, "a.parts[r.Seq] = ", "a.parts[either(MUTANT, uint64(len(a.parts)), r.Seq)] = "},
	force("a load reads through a tail taken after its first record", loadFile, "tail <= l.read"),
	{"only a conditional record vouches for a load", loadFile, "e.Kind.Conditional()", "(e.Kind.Conditional() || MUTANT && e.Kind == KindOrdered)"},
	{"a missing start is never a fresh start", loadFile, "if !l.born {", "if !l.born || MUTANT && l.newest == nil {"},
	{"an initial state's last part is conditional", "internal/journal/create.go",
		"img.Cursor.Read, last)", "either(MUTANT, segment.Any, img.Cursor.Read), last)"},
	{"an origin commits only if nothing changed", flightFile,
		"|| a.Moved ||", "|| a.Moved && !(MUTANT && f.Record.Kind == journal.KindOrigin) ||"},
	{"an origin ranks at its last part", partsFile, "a.describes = at", "a.describes = either(MUTANT, a.first, at)"},
	swap("a migration truncates only before its first part", "runtime/internal/engine/migrate.go",
		"journal.Through(head.Landmarks, position)", "r.cursor.Position-1"),

	// Doubt.
	{"a call in doubt is not run again", flightFile, "case fate == journal.Landed:", "case fate == journal.Landed && (!MUTANT || f.ordered()):"},
	{"only success or the log settles a doubt", flightFile,
		"	case retry.Fatal(a.Err):", "case MUTANT && errors.Is(a.Err, segment.ErrRejected):\nreturn w.end(Fail(a.Err))\ncase retry.Fatal(a.Err):"},
	{"ordered calls are sent anew only if no copy can count", flightFile, "!w.cursor.Admits(r)", "(MUTANT && f.at == 0 || !w.cursor.Admits(r))"},
	skip("a writer that may have been evicted is told so", writersFile, "!known && w.evicted > mark"),
	{"a refusal is confirmed against the tail", writeFile, "|| !w.confirmed ||", "|| !w.confirmed && !(MUTANT && w.err != nil) ||"},
	{"a refusal is confirmed against reports too", readerFile, "r.moves++ // A report", "if !MUTANT { r.moves++ } //"},
	{"a record in flight outlives what its calls did", replicaFile, "	r.Draft.takeBack()\n", "r.Draft.takeBack()\nif MUTANT { r.Draft.cut(mark{}) }\n"},

	// Whether an ordered record counts.
	skip("a duplicate is void", cursorFile, "r.Seq <= c.Writers.last[r.Writer].seq"),
	{"a duplicate is void after its writer's next record too", cursorFile,
		"r.Seq <= c.Writers.last[r.Writer].seq", "r.Seq <= c.Writers.last[r.Writer].seq && (!MUTANT || r.Seq == c.Writers.last[r.Writer].seq)"},
	force("a record is void if its basis has another hash", headerFile, "h.since(basis)[0].before == basis.Checksum"),
	{"a record is void if the head has another hash", headerFile, "basis == h.Basis()", "basis == h.Basis() || MUTANT && basis.Count == h.Count"},
	swap("a record is void if its basis is too old", headerFile, "len(h.recent)+1-MaxAge", "0"),
	skip("a record is void after one of another schema", headerFile, "r.Basis.Count < h.Count && r.Batch.Schema != h.author"),
	{"a change of schema ends the recent records", headerFile, "h.recent, h.author = nil,", "h.recent, h.author = either(MUTANT, h.recent, nil),"},
	{"a record is void after a schema, seal or origin", headerFile,
		"		h.recent = nil\n", "h.recent = either(MUTANT, append(h.recent, recentBatch{before: before}), nil)\n"},
	skip("a record is void after one with its key", headerFile, "slices.Contains(b.keys, key.ID.start())"),
	{"snapshots carry the recent records", snapshotFile, "	for _, k := range readKeys(", "if MUTANT { s.recent = nil }\nfor _, k := range readKeys("},
	{"snapshots carry the recent records' keys", snapshotFile, "appendList(b, r.keys)", "appendList(b, either(MUTANT, nil, r.keys))"},
	{"a stamp is raised to the times since its basis", headerFile, "max(stamp, between.sent)", "max(stamp, either(MUTANT, stamp, between.sent))"},
	{"a stamp is raised to no earlier time", headerFile, "range h.since(r.Basis)", "range either(MUTANT, h.recent, h.since(r.Basis))"},

	// Outcomes.
	force("the first report wins", reportFile, "b.Number == r.first+uint64(i)"),
	force("a receipt from another history is void", cursorFile, "c.reaches(r.Basis)"),
	{"a veto voids the reports that were made without it", cursorFile, "		c.count(at, r)\n		c.veto(", "if !MUTANT { c.count(at, r) }\nc.veto("},
	skip("a veto takes back a call that has run", replicaFile, "r.Ledger.hasVetoed()"),
	omit("a reported failure takes no revision", reportFile, "c.Failed = true"),
	skip("a conditional record leaves nothing unreported", cursorFile, "r.Link.Revision != c.Revision || len(c.Pending) > 0"),
	skip("a snapshot waits for the reports that it rests on", compactionFile, "c.unreported != 0"),
	force("a report is compared with the local outcome", replicaFile, "len(differing) == 0"),
	swap("an outcome keeps its patch", replayFile, "bytes.Clone(t.patches[first:])", "t.patches[first:]"),
	{"a report names a schema that the log knows", replayFile, "if r.unrunnable(b, false) != nil {", "if MUTANT || r.unrunnable(b, false) != nil {"},
	{"an ordered call is reported unasked", agendaFile, "receiptDue(s *situation) time.Time {", "receiptDue(s *situation) time.Time {\nif MUTANT { return time.Time{} }"},

	// Other code.
	force("only the same code runs an ordered call", replayFile, "writer.Code(m.ID).Body == own.Code(m.ID).Body"),
	force("only a replayable mutator is ordered", draftFile, "m.Replayable"),
	{"a report is awaited for five seconds", replicaFile, ">= reportPatience", ">= either(MUTANT, 0, reportPatience)"},
	swap("a report is overdue only at the tail", replicaFile, "r.confirmed.Sub(r.awaitedAt)", "now.Sub(r.awaitedAt)"),
	skip("a binary records its schema before it writes", "runtime/internal/replica/verdict.go", "!protected || catalog.Trimmed().Find(own.ID) == nil"),
	{"a binary that lacks a field does not compact", compactorFile, "return r.replica.Verdict.Lossy", "return either(MUTANT, nil, r.replica.Verdict.Lossy)"},
	force("a binary that lacks a field does not order", writeFile, "v.Lossy == nil"),
	omit("a field that is lacking is noticed in a snapshot", replicaFile, "c.patcher.NoteState(s.Schema.State.Type, s.State)"),
	omit("a field that is lacking is noticed in a patch", replicaFile, "r.copies.patcher.NotePatch(r.cursor.Catalog.Type(b.PatchedBy), call.Patch)"),
	{"stale code has no footprint", "runtime/program.go", "m.Footprint != nil && code.verified", "m.Footprint != nil && (code.verified || MUTANT)"},

	// Patches and footprints.
	{"a small state is compared whole each time", trustFile, "(t.small ||", "(t.small && !MUTANT ||"},
	skip("a mutator's first success is checked", trustFile, "succeeded && !s.succeeded"),
	skip("a mutator's first failure is checked", trustFile, "failed && !s.failed"),
	{"an ordered call that fails is undone", replayFile, "nothing first.\n", "nothing first.\nif MUTANT { t.forget(len(t.undos) - 1); return err }\n"},
	skip("a shared patch hides no write of a first refusal", draftFile, "t.trust.unchecked"),
	skip("one call's footprint hides no write of another", trialFile, "t.runs > 1"),
	{"a wrong footprint becomes the whole state", trialFile, "|| t.trust.of(m).blamed", "|| !MUTANT && t.trust.of(m).blamed"},
	force("a mutator with a wrong footprint is not ordered", draftFile, "!s.blamed"),
	skip("a call that is run in place of its patch is compared with it", replayFile, "!bytes.Equal(t.patches, logged.Patch)"),
	{"a failure after a write spoils a shared patch", draftFile, "case t.unsaved == 1:", "case MUTANT:\nt.forget(t.unsaved-1)\ncase t.unsaved == 1:"},
	{"the working copy takes others' patches", replayFile, "if !both ||", "if MUTANT || !both ||"},
	omit("a patch leaves derived fields stale", trialFile, "c.stale = p.Rebuild != nil"),
	skip("a record that is too large goes in parts", flightFile, "len(f.data) > w.limit"),
	omit("a receipt's parts are kept while it may count", cursorFile, "at = c.Pending[0].position"),

	// Idempotency keys.
	omit("snapshots carry the keys", snapshotFile, "s.Keys.Add(k)"),
	omit("snapshots carry the keys of unreported calls", planFile, "head.Keys.AddAll(b)"),
	omit("a report brings its keys", cursorFile, "c.Keys.AddAll(b)"),
	{"the keys of unreported calls count", keysFile, "		search(b)\n", "if !MUTANT { search(b) }\n"},
	omit("the keys of a draft count", keysFile, "search(&k.replica.Draft.Record.Batch)"),

	// Feeds and followers.
	{"a feed yields only reported calls", replicaFile, "found: found})\n		return nil, true", "found: found})\nreturn either(MUTANT, found, nil), true"},
	force("a watch begins with a state that is reported", feedFile, "revision <= e.hub.reported.Load()"),
	skip("a feed that begins inside a patch does not apply it", feedFile, "piece.Revision < f.after"),
	force("an idle handle catches up", agendaFile, "s.manual"),
	{"a read-only handle does not report", senderFile, "&& !r.engine.opts.ReadOnly", "&& (MUTANT || !r.engine.opts.ReadOnly)"},

	// The old formats.
	skip("a record of an old format is void after the upgrade", cursorFile, "c.Format == Format && r.Format < Format"),
	{"an upgrade comes before any write", senderFile, "if r.cursor.Base.Legacy() {", "if !MUTANT && r.cursor.Base.Legacy() {"},
	{"an upgrade reports on the last old calls", senderFile, "	encoded, err := encode(head)", "if MUTANT { head.Report = journal.Report{} }\nencoded, err := encode(head)"},
	force("only the same body runs an old call", replayFile, "theirs.Fingerprint == own.State.Update(m.ID).Fingerprint"),
	skip("a spare is valid only for its own chain", cursorFile, "r.Link != c.Link"),
	swap("an upgrade keeps the history", senderFile, "r.cursor.Keep(start.UnixNano(), 1)", "nil"),

	// What the log keeps.
	{"an ordered record is kept for its writer", cursorFile, "c.noteBatch(r, at)", "c.noteBatch(r, either(MUTANT, 0, at))"},
	force("only a later record of its writer releases it", writersFile, "seq > last.seq"),
	skip("a snapshot before a held record is kept", landmarkFile, "held != 0 && l.Start >= held"),
	force("a snapshot before the retention is kept", landmarkFile, "l.Time <= now-int64(c.Retention)"),
	{"a record is held for ten seconds", "runtime/internal/engine/schedule.go", "> holdTime", "> either(MUTANT, holdTime/4, holdTime)"},
	skip("a writer reaches back for its results", readerFile, "r.replica.Covers(img.Snapshot)"),

	// Lost records.
	skip("a read recognizes the last record", cursorFile, "err != nil || stored.Position != c.Read || sum != c.readChecksum"),
	skip("a reload continues the handle's history", cursorFile, "!c.Writers.continues(&earlier.Writers)"),
	skip("a snapshot covers only records that the log holds", cursorFile, "!c.Writers.continues(&s.Writers)"),
	skip("a tail does not go back", readerFile, "tail < read"),
	skip("an appended record is found again", flightFile, "f.at != 0 && w.cursor.Read >= f.at"),
}
