package mysql

// What the procedure answers in place of a position.
const (
	answerRefused = 0 // the condition has failed
	answerGone    = -1
	answerReplica = -2
	answerLossy   = -3
)

// procedure is a whole append, so the server never waits for the client while it
// holds the log's row. It appends if the tail is expected or, if that is negative,
// if the record at seen has not been lost, which it checks before the transaction
// so as to lock no record. It answers with the new position. If read_after is not
// negative, a second result has the rows from there on, one at read_after too. No
// statement on that path has a subquery, which would cost as much as the rest of it.
//
// The server's settings go into a variable first, because a replica that repeats
// the UPDATE, as with binlog_format=STATEMENT, would read its own.
//
// Without a binary log, InnoDB shows a commit to other sessions before it has
// flushed it. So the writer holds a lock that is named after the record, and a
// reader waits for the lock of the tail that it sees. MariaDB returns from COMMIT
// before the flush too, and waits for it only when it next writes to the client.
// The lock is therefore released in a statement of its own, after the answer.
const procedure = `
	CREATE PROCEDURE {append} (log_id BIGINT, expected BIGINT, seen BIGINT, stride BIGINT,
		read_after BIGINT, read_through BIGINT, accept_loss BOOLEAN, body LONGBLOB)
	MODIFIES SQL DATA SQL SECURITY INVOKER
	BEGIN
		DECLARE intact, landed BIGINT DEFAULT 0;
		DECLARE unfit INT DEFAULT CASE WHEN {isReplica} THEN -2 WHEN accept_loss THEN 0 WHEN {lossySettings} <> '' THEN -3 ELSE 0 END;
		DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
		IF expected < 0 THEN
			SELECT COUNT(*) INTO intact FROM {records} WHERE log = log_id AND position = seen;
		END IF;
		START TRANSACTION;
		IF unfit = 0 THEN
			UPDATE {logs} SET tail = LAST_INSERT_ID(tail + stride)
			WHERE id = log_id AND digest IS NOT NULL AND (tail = expected OR intact = 1 OR expected < 0 AND seen <= truncated);
			SET landed = IF(ROW_COUNT() = 1, LAST_INSERT_ID(), 0);
		END IF;
		IF landed > 0 THEN
			INSERT INTO {records} (log, position, previous, data) VALUES (log_id, landed, landed - stride, body);
			DO GET_LOCK(CONCAT('syncgen ', log_id, ' ', landed), 0);
			COMMIT;
			SELECT landed;
			DO RELEASE_LOCK(CONCAT('syncgen ', log_id, ' ', landed));
			IF read_after >= 0 THEN
				SELECT position, previous, data FROM {records} FORCE INDEX (PRIMARY)
				WHERE log = log_id AND position BETWEEN read_after AND LEAST(read_through, landed)
				ORDER BY position LIMIT {pageRecords};
			END IF;
		ELSE
			ROLLBACK;
			SELECT IF(unfit = 0, COUNT(*) - 1, unfit) FROM {logs} WHERE id = log_id AND digest IS NOT NULL;
		END IF;
	END`
