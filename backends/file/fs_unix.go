//go:build unix

package file

import (
	"cmp"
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

// call makes a system call, again if a signal interrupts it. If the file is
// closed meanwhile, its descriptor stays open until the call returns.
func (f osFile) call(op string, syscall func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = syscall(int(fd))
		}
	})
	if err = cmp.Or(closed, err); err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}
