package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/syncgen/syncgen/runtime/segment"
)

// create builds an empty segment aside and renames it into place, which fails
// if the name is taken. So nobody sees half a segment, and no lock is needed.
func (s *Store) create(name string) error {
	if err := s.makeRoot(); err != nil {
		return err
	}
	id := rand.Uint64() | 1 // odd, so that no frame starts with a zero byte
	draft := location{fs: s.fs, dir: filepath.Join(s.root, fmt.Sprintf(".new-%016x", id)), id: id}
	err := draft.populate(label{version: formatVersion, fileSize: s.fileSize, name: name})
	if err == nil {
		dir := filepath.Join(s.root, dirName(name))
		_ = s.fs.removeDir(dir) // a deletion may have left it, empty
		err = s.fs.rename(draft.dir, dir)
	}
	if err != nil {
		_ = draft.purge() // at worst it stays, and is ignored
		return err
	}
	return s.fs.syncDir(s.root)
}

// makeRoot creates the store's folder and makes the path to it durable, even
// if the folder exists: its maker may have died before doing so.
//
// A new folder is private, since whoever can open the files can both read the
// states and block their writers by taking a lock.
func (s *Store) makeRoot() error {
	if err := s.fs.mkdirAll(filepath.Dir(s.root)); err != nil {
		return err
	}
	if err := s.fs.mkdir(s.root, 0o700); err != nil || s.rootDurable.Load() {
		return err
	}
	for dir := s.root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// A directory that is closed to us is not one that we have added to.
		if err := s.fs.syncDir(filepath.Dir(dir)); err != nil && !forbidden(err) && !unsyncable(err) {
			return err
		}
	}
	s.rootDurable.Store(true)
	return nil
}

func (l location) populate(lab label) error {
	if err := l.fs.mkdir(l.dir, 0o777); err != nil {
		return err
	}
	if err := l.createFile(l.labelPath(), lab.encode()); err != nil {
		return err
	}
	if err := l.createFile(l.headPath(), head{next: startOf(1)}.encode(nil, l.id)); err != nil {
		return err
	}
	return l.fs.syncDir(l.dir)
}

func (l location) createFile(path string, content []byte) error {
	f, err := l.fs.open(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	return errors.Join(writeDurably(f, content, 0), f.Close())
}

// nameOf returns the name of the segment in dir, or ErrNotFound or ErrGone.
func nameOf(fsys fileSystem, dir string) (string, error) {
	at, err := locate(fsys, dir)
	if err != nil {
		return "", err
	}
	if err := at.checkMark(); err != nil {
		return "", err
	}
	f, err := at.openPart(at.labelPath(), os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer f.Close()
	lab, err := at.readLabel(f)
	return lab.name, err
}

// openPart opens the label or the head, which only a deletion may remove.
func (l location) openPart(path string, flag int) (file, error) {
	f, err := l.fs.open(path, flag)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	// The head goes last: if it is not there to say so, nothing else may be.
	if err := l.checkMark(); err != nil {
		return nil, err
	}
	switch now, err := locate(l.fs, l.dir); {
	case errors.Is(err, segment.ErrNotFound), err == nil && now.id != l.id:
		return nil, segment.ErrGone
	case err != nil:
		return nil, err
	}
	return nil, corrupt(path, 0, errMissing)
}

func (l location) readLabel(f file) (label, error) {
	size, err := f.size()
	if err != nil {
		return label{}, err
	}
	content, err := readAt(f, make([]byte, size), 0)
	if err != nil {
		return label{}, err
	}
	switch lab, err := parseLabel(content); {
	case err != nil:
		return label{}, corrupt(l.labelPath(), 0, err)
	case lab.version != formatVersion:
		return label{}, fmt.Errorf("file: %s is in format %d, but this program knows only format %d: upgrade syncgen",
			l.dir, lab.version, formatVersion)
	case dirName(lab.name) != filepath.Base(l.dir):
		return label{}, corrupt(l.labelPath(), 0, errForeign)
	default:
		return lab, nil
	}
}

// checkMark returns ErrGone if the head marks the segment as deleted.
func (l location) checkMark() error {
	f, err := l.fs.open(l.headPath(), os.O_RDONLY)
	if err != nil {
		return ignoreMissing(err)
	}
	defer f.Close()
	return readMark(f, l.id)
}

// readMark is checkMark for a head file that is open.
func readMark(f file, id uint64) error {
	content, err := readAt(f, make([]byte, headSize), 0)
	if hd, damage := parseHead(content, id); damage == nil && hd.deleted {
		return segment.ErrGone
	}
	return err
}

// destroy deletes the segment. Any number of processes may do so at once, and
// any can finish what another began.
func (l location) destroy(ctx context.Context, closed <-chan struct{}) error {
	// Without its label or head, the segment is already past opening.
	if err := ignoreMissing(l.markDeleted(ctx, closed)); err != nil {
		return err
	}
	return l.purge()
}

// markDeleted is the step at which a deletion takes effect.
func (l location) markDeleted(ctx context.Context, closed <-chan struct{}) error {
	labelFile, err := l.fs.open(l.labelPath(), os.O_RDONLY)
	if err != nil {
		return err
	}
	headFile, err := l.fs.open(l.headPath(), os.O_RDWR)
	if err != nil {
		return errors.Join(err, labelFile.Close())
	}
	lock := newLock(l.headPath(), labelFile, headFile)
	if err = lock.acquire(ctx, closed); err == nil {
		err = writeDurably(headFile, head{next: startOf(1), deleted: true}.encode(nil, l.id), 0)
		lock.release()
	}
	return errors.Join(err, lock.close())
}

// purge removes the segment's files. The head goes last, also as the disk sees
// it, since only the head tells a half-deleted segment from a damaged one.
func (l location) purge() error {
	files, err := l.logFiles()
	if err != nil {
		return ignoreMissing(err)
	}
	if err := l.removeLogFiles(files); err != nil {
		return err
	}
	for _, path := range []string{l.trimPath(), l.labelPath()} {
		if err := ignoreMissing(l.fs.remove(path)); err != nil {
			return err
		}
	}
	if err := ignoreMissing(l.fs.syncDir(l.dir)); err != nil {
		return err
	}
	if err := ignoreMissing(l.fs.remove(l.headPath())); err != nil {
		return err
	}
	_ = l.fs.removeDir(l.dir) // fails if the name is in use again
	return nil
}

func (l location) removeLogFiles(files []segment.Position) error {
	for _, first := range files {
		if err := ignoreMissing(l.fs.remove(l.logPath(first))); err != nil {
			return err
		}
	}
	return nil
}
