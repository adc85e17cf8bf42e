package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// A fileSystem is all that the package asks of the operating system, so that
// tests can put one in its place that fails, and loses what was not synced.
type fileSystem interface {
	// open takes os.O_RDONLY, os.O_RDWR, or os.O_RDWR|os.O_CREATE.
	open(path string, flag int) (file, error)
	// readDir returns up to limit names, or all if that is 0.
	readDir(path string, limit int) ([]string, error)
	mkdirAll(path string) error
	// mkdir makes a directory whose parent exists, and leaves one that is there as it is.
	mkdir(path string, perm fs.FileMode) error
	// rename moves a directory, unless one with anything in it is in the way.
	rename(from, to string) error
	// replace moves a file over another in the same directory, even an open one.
	replace(from, to string) error
	// remove deletes a file, even an open one.
	remove(path string) error
	// removeDir deletes a directory, only if it is empty.
	removeDir(path string) error
	// syncDir makes the entries of a directory durable.
	syncDir(path string) error
}

type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	size() (int64, error)
	// sync makes the file's content and size durable. After a failure the
	// system may take the content for written, so that a second sync succeeds
	// without storing it.
	sync() error
	// uncache asks that later reads of what has been synced come from the disk.
	uncache() error
	// linked reports whether the path that was opened still leads to the file.
	linked() (bool, error)
	// same reports whether this is the file that other was, which may be closed.
	// Before that, other must have had a call of linked or same.
	same(other file) (bool, error)

	// The lock is exclusive and advisory. It belongs to this open file, and
	// ends with the process.
	tryLock() (bool, error)
	lock() error
	unlock()
}

// readAt fills as much of buf as the file has bytes for, and returns that part.
func readAt(f file, buf []byte, offset int64) ([]byte, error) {
	n, err := f.ReadAt(buf, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buf[:n], err
}

func writeDurably(f file, data []byte, offset int64) error {
	if _, err := f.WriteAt(data, offset); err != nil {
		return err
	}
	return f.sync()
}

func cutDurably(f file, size int64) error {
	if err := f.Truncate(size); err != nil {
		return err
	}
	return f.sync()
}

// forbidden reports whether err is a refusal of write access.
func forbidden(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errReadOnlyDisk)
}

// unsyncable reports whether err comes from a file system that has no sync,
// such as one that can never be written.
func unsyncable(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// ignoreMissing is for steps that another process may have taken already.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// osFS is the real file system. Files take their mode from the umask, so that the
// mode of the store's folder alone decides whether other users can reach them.
type osFS struct{}

func (osFS) open(path string, flag int) (file, error) {
	f, err := openFile(path, flag)
	if err != nil {
		return nil, err
	}
	opened := osFile{File: f}
	opened.identity = sync.OnceValues(opened.identify)
	return opened, nil
}

func (osFS) readDir(path string, limit int) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

func (osFS) mkdirAll(path string) error { return os.MkdirAll(path, 0o777) }

func (osFS) mkdir(path string, perm fs.FileMode) error {
	err := os.Mkdir(path, perm)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (osFS) rename(from, to string) error { return os.Rename(from, to) }

// replace goes through os.Root because on Windows, unlike os.Rename, that can
// replace a file that is open.
func (osFS) replace(from, to string) error {
	dir, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Rename(filepath.Base(from), filepath.Base(to))
}

func (osFS) remove(path string) error { return os.Remove(path) }

func (osFS) removeDir(path string) error { return syscall.Rmdir(path) }

func (osFS) syncDir(path string) error {
	dir, err := openDir(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

type osFile struct {
	*os.File
	identity func() (identity, error)
}

// An identity tells a file from a later one that has been given its number.
type identity struct {
	info fs.FileInfo
	born time.Time
}

func (f osFile) identify() (identity, error) {
	info, err := f.Stat()
	return identity{info: info, born: f.born()}, err
}

func (f osFile) same(other file) (bool, error) {
	earlier, ok := other.(osFile)
	if !ok {
		return false, nil
	}
	a, errA := f.identity()
	b, errB := earlier.identity()
	if err := errors.Join(errA, errB); err != nil {
		return false, err
	}
	return os.SameFile(a.info, b.info) && a.born.Equal(b.born), nil
}

func (f osFile) size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f osFile) linked() (bool, error) {
	opened, err := f.identity()
	if err != nil {
		return false, err
	}
	current, err := os.Stat(f.Name())
	return err == nil && os.SameFile(opened.info, current), ignoreMissing(err)
}
