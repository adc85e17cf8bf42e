// Package release holds what the first release made, and tests that it still works.
//
// In testdata, app is a program with the code and the lock that the release
// generated for it, and stored is what that program and syncctl wrote when both
// were built from the release. None of it may ever be generated again. The go
// command's ./... passes over testdata, and so does syncgen's.
//
// The tests in integration/release race the release's own binaries against today's.
package release
