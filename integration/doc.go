// Package integration tests syncgen on real servers, which the tests start on
// loopback. It is a module of its own so that users do not depend on them.
//
// The PostgreSQL tests need its server programs, and one needs PgBouncer. They
// are skipped without, unless SYNCGEN_REQUIRE_POSTGRES=1 makes that a failure.
// The MySQL tests need MariaDB's, and SYNCGEN_REQUIRE_MYSQL=1 does the same there.
// SYNCGEN_MYSQLD=/path/to/mysqld runs them on MySQL itself.
// The tests in ./browser need Chromium, and SYNCGEN_REQUIRE_CHROMIUM=1 does the same for it.
// SYNCGEN_TORTURE=1 makes the fault tests run longer.
package integration
