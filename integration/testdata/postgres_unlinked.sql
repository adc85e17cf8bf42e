-- A store with the tables of release 4b6c40b, which lack the column previous.
CREATE TABLE syncgen_logs (
	id             bigint PRIMARY KEY,
	digest         text NOT NULL UNIQUE,
	name           bytea NOT NULL,
	tail           bigint NOT NULL DEFAULT 0,
	truncated      bigint NOT NULL DEFAULT 0,
	followed_until timestamptz NOT NULL DEFAULT '-infinity'
) WITH (fillfactor = 50);
CREATE TABLE syncgen_records (
	log      bigint NOT NULL,
	position bigint NOT NULL,
	data     bytea NOT NULL,
	PRIMARY KEY (log, position)
);
ALTER TABLE syncgen_records ALTER data SET STORAGE EXTERNAL;
CREATE TABLE syncgen_format (version text PRIMARY KEY);
INSERT INTO syncgen_format VALUES ('1');
INSERT INTO syncgen_logs VALUES (7, '836ff184e7b41b1e13cb5fd89fa1de98dbbab99e9d2918913ff43b86a5c7c213', 'log', 3001, 1001);
INSERT INTO syncgen_records VALUES (7, 2000, 'b'), (7, 3001, 'c');
