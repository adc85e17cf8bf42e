-- A store of layout 1, with the tables and the procedure of release 4b6c40b.
CREATE TABLE IF NOT EXISTS syncgen_logs (
	id        BIGINT NOT NULL PRIMARY KEY,
	digest    BINARY(64) UNIQUE,
	name      LONGBLOB NOT NULL,
	tail      BIGINT NOT NULL DEFAULT 0,
	truncated BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS syncgen_records (
	log      BIGINT NOT NULL,
	position BIGINT NOT NULL,
	data     LONGBLOB NOT NULL,
	PRIMARY KEY (log, position)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS syncgen_format (version VARBINARY(16) NOT NULL PRIMARY KEY) ENGINE = InnoDB;
CREATE PROCEDURE syncgen_append1 (
	log_id BIGINT, expected BIGINT, seen BIGINT, stride BIGINT, read_after BIGINT, read_through BIGINT, body LONGBLOB)
MODIFIES SQL DATA SQL SECURITY INVOKER
BEGIN
	DECLARE intact, landed BIGINT DEFAULT 0;
	DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
	IF expected < 0 THEN
		SELECT COUNT(*) INTO intact FROM syncgen_records WHERE log = log_id AND position = seen;
	END IF;
	START TRANSACTION;
	UPDATE syncgen_logs SET tail = LAST_INSERT_ID(tail + stride)
	WHERE id = log_id AND digest IS NOT NULL AND NOT @@global.read_only
		AND (tail = expected OR intact = 1 OR expected < 0 AND seen <= truncated);
	IF ROW_COUNT() = 1 THEN
		SET landed = LAST_INSERT_ID();
		INSERT INTO syncgen_records (log, position, data) VALUES (log_id, landed, body);
		DO GET_LOCK(CONCAT('syncgen ', log_id, ' ', landed), 0);
		COMMIT;
		SELECT landed, RELEASE_LOCK(CONCAT('syncgen ', log_id, ' ', landed));
		IF read_after >= 0 THEN
			SELECT position, data FROM syncgen_records FORCE INDEX (PRIMARY)
			WHERE log = log_id AND position BETWEEN read_after AND LEAST(read_through, landed)
			ORDER BY position LIMIT 1024;
		END IF;
	ELSE
		ROLLBACK;
		SELECT IF(@@global.read_only, -2, COUNT(*) - 1), 0 FROM syncgen_logs WHERE id = log_id AND digest IS NOT NULL;
	END IF;
END;
INSERT INTO syncgen_format VALUES ('1');
INSERT INTO syncgen_logs VALUES (7, '836ff184e7b41b1e13cb5fd89fa1de98dbbab99e9d2918913ff43b86a5c7c213', 'log', 3000, 1000);
INSERT INTO syncgen_records VALUES (7, 2000, 'b'), (7, 3000, 'c');
