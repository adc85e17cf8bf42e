package file

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const errReadOnlyDisk = windows.ERROR_WRITE_PROTECT

func openFile(path string, flag int) (*os.File, error) {
	var access, disposition uint32 = windows.GENERIC_READ, windows.OPEN_EXISTING
	if flag&os.O_RDWR != 0 {
		access |= windows.GENERIC_WRITE
	}
	if flag&os.O_CREATE != 0 {
		disposition = windows.OPEN_ALWAYS
	}
	return createFile(path, access, disposition, windows.FILE_ATTRIBUTE_NORMAL)
}

// openDir asks for write access because a sync needs it.
func openDir(path string) (*os.File, error) {
	return createFile(path, windows.GENERIC_WRITE, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
}

// createFile, unlike os.OpenFile, lets others remove the file while it is open.
func createFile(path string, access, disposition, attributes uint32) (*os.File, error) {
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	handle, err := windows.CreateFile(name, access, share, nil, disposition, attributes, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// lockedByte lies far past the end of any file, as a lock on Windows also keeps
// readers out.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

func (f osFile) tryLock() (bool, error) {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	switch err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, lockedByte()); {
	case err == nil:
		return true, nil
	case errors.Is(err, windows.ERROR_LOCK_VIOLATION):
		return false, nil
	default:
		return false, &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
}

// lock polls, because a call that blocks would also block reads of the file.
func (f osFile) lock() error {
	for {
		if held, err := f.tryLock(); held || err != nil {
			return err
		}
		time.Sleep(minPoll)
	}
}

func (f osFile) unlock() {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, lockedByte()) // cannot fail on a held lock
}
