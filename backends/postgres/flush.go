package postgres

// flushing returns the statements that make their transaction's commit wait until
// every commit before it is durable, provided that write writes to the WAL.
//
// The write is undone. The commit waits all the same, but logical decoding drops
// what was rolled back, so change data capture is not shown it.
func flushing(write statement) []statement {
	return []statement{bind(`SELECT ` + durably), bind(`SAVEPOINT flush`), write, bind(`ROLLBACK TO flush`)}
}
