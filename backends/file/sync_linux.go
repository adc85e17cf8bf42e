package file

import (
	"time"

	"golang.org/x/sys/unix"
)

// sync leaves out the file's times, so that a write over zeros costs no commit
// of the file system's journal.
func (f osFile) sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f osFile) uncache() error {
	return f.call("fadvise", func(fd int) error { return unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) })
}

// born returns when the file was made, if the file system records that.
func (f osFile) born() time.Time {
	var stat unix.Statx_t
	err := f.call("statx", func(fd int) error { return unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) })
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
