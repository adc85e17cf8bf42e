// Package samples tests that what each release stored on a server opens whole today.
// Package internal/test/release says which states the samples hold, and checks them.
//
// Each release wrote to a new server under its default schema, prefix or stream. The
// data was then dumped in the engine's own terms, so that loading it takes neither
// syncgen's code nor one version of the server:
//
//   - PostgreSQL and MySQL: the statements of pg_dump and mariadb-dump, with the
//     procedure, and without owners or session settings.
//   - NATS: the stream's configuration, and its messages with their sequences.
//   - etcd: the keys, with the revisions at which they were created and modified.
//
// Never make a sample again: add new ones.
package samples
