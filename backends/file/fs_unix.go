//go:build unix

package file

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const errReadOnlyDisk = unix.EROFS

func openFile(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o666) }

func openDir(path string) (*os.File, error) { return os.Open(path) }

func (f osFile) tryLock() (bool, error) {
	err := f.flock(unix.LOCK_EX | unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (f osFile) lock() error { return f.flock(unix.LOCK_EX) }

func (f osFile) unlock() { _ = f.flock(unix.LOCK_UN) } // cannot fail on an open file

func (f osFile) flock(how int) error {
	return f.call("flock", func(fd int) error { return unix.Flock(fd, how) })
}

// call makes a system call, again if a signal interrupts it. The file must not
// be closed meanwhile.
func (f osFile) call(op string, syscall func(fd int) error) error {
	for {
		switch err := syscall(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}
