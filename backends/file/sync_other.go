//go:build !linux

package file

import "time"

// sync is F_FULLFSYNC on macOS and FlushFileBuffers on Windows.
func (f osFile) sync() error { return f.Sync() }

// uncache does nothing, for want of a call that does.
func (osFile) uncache() error { return nil }

// born is not needed, as APFS and NTFS do not give a file's number to another.
func (osFile) born() time.Time { return time.Time{} }
