package file

import "golang.org/x/sys/unix"

// sync leaves out the file's times, so that a write over zeros costs no commit
// of the file system's journal.
func (f osFile) sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f osFile) uncache() error {
	return f.call("fadvise", func(fd int) error { return unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) })
}
