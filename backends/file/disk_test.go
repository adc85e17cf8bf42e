package file

import (
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// sectorSize is small, so that even short records can tear. A head still fits.
const sectorSize = 64

// A disk is a simulated file system that promises no more than POSIX does. Of
// all that has not been synced, a power cut keeps any subset: of the writes to
// sectors, the changes of size and the changes to directories. It is not safe
// for concurrent use.
type disk struct {
	root *inode
	rand *rand.Rand
}

func newDisk(seed uint64) *disk {
	return &disk{root: newDirectory(), rand: rand.New(rand.NewPCG(seed, 0))}
}

type inode struct {
	// A file: what reads see, what is on the medium, and what is on its way.
	cached, stored []byte
	storedSize     int
	writes         []sectorWrite
	sizes          []int
	lockedBy       *diskFile

	// The same for a directory. A link to nil is a removal.
	entries, storedEntries map[string]*inode
	links                  []link
}

type sectorWrite struct {
	offset int
	data   [sectorSize]byte
}

type link struct {
	name string
	to   *inode
}

func newDirectory() *inode {
	return &inode{entries: map[string]*inode{}, storedEntries: map[string]*inode{}}
}

func (l link) apply(entries map[string]*inode) {
	if entries[l.name] = l.to; l.to == nil {
		delete(entries, l.name)
	}
}

func (n *inode) link(name string, to *inode) {
	n.links = append(n.links, link{name, to})
	link{name, to}.apply(n.entries)
}

func resized(b []byte, size int) []byte {
	return append(b[:min(size, len(b))], make([]byte, max(0, size-len(b)))...)
}

func (n *inode) resize(size int) {
	old := len(n.cached)
	n.cached, n.sizes = resized(n.cached, size), append(n.sizes, size)
	n.dirty(min(old, size), max(old, size))
}

func (n *inode) write(data []byte, offset int) {
	if end := offset + len(data); end > len(n.cached) {
		n.resize(end)
	}
	copy(n.cached[offset:], data)
	n.dirty(offset, offset+len(data))
}

func (n *inode) dirty(from, to int) {
	for offset := from - from%sectorSize; offset < to; offset += sectorSize {
		w := sectorWrite{offset: offset}
		copy(w.data[:], n.cached[min(offset, len(n.cached)):])
		n.writes = append(n.writes, w)
	}
}

// flush stores the pending changes that keep chooses, and forgets the others.
func (n *inode) flush(keep func() bool) {
	for _, w := range n.writes {
		if keep() {
			n.stored = resized(n.stored, max(len(n.stored), w.offset+sectorSize))
			copy(n.stored[w.offset:], w.data[:])
		}
	}
	for _, size := range n.sizes {
		if keep() {
			n.storedSize = size
		}
	}
	for _, l := range n.links {
		if keep() {
			l.apply(n.storedEntries)
		}
	}
	n.writes, n.sizes, n.links = nil, nil, nil
}

func (n *inode) sync() {
	n.flush(func() bool { return true })
	n.storedSize = len(n.cached)
}

// evict empties the cache of each file in a tree that has no writes pending.
func (n *inode) evict() {
	if len(n.writes) == 0 {
		n.cached = resized(slices.Clone(n.stored), len(n.cached))
	}
	for _, entry := range n.entries {
		entry.evict()
	}
}

// some returns a chooser that keeps nothing, everything, or a share between.
func (d *disk) some() func() bool {
	share := d.rand.IntN(5)
	return func() bool { return d.rand.IntN(4) < share }
}

// cutPower loses some of what was not synced. Every process must be dead.
func (d *disk) cutPower() {
	var cut func(n *inode)
	cut = func(n *inode) {
		n.flush(d.some())
		n.stored = resized(n.stored, n.storedSize)
		n.cached, n.entries = slices.Clone(n.stored), maps.Clone(n.storedEntries)
		for _, name := range slices.Sorted(maps.Keys(n.entries)) {
			cut(n.entries[name])
		}
	}
	cut(d.root)
}

// clone copies a tree that has no changes pending.
func (n *inode) clone() *inode {
	c := &inode{cached: slices.Clone(n.cached), stored: slices.Clone(n.stored), storedSize: n.storedSize}
	if n.entries != nil {
		c.entries = map[string]*inode{}
		for name, entry := range n.entries {
			c.entries[name] = entry.clone()
		}
		c.storedEntries = maps.Clone(c.entries)
	}
	return c
}

func (d *disk) lookup(path string) *inode {
	n := d.root
	for name := range strings.FieldsFuncSeq(filepath.ToSlash(path), func(r rune) bool { return r == '/' }) {
		if n = n.entries[name]; n == nil {
			break
		}
	}
	return n
}

// A process is one user's view of a disk.
type process struct {
	disk         *disk
	readOnly     bool
	dead         bool
	listed, read int // names and bytes so far
	// fault is asked before each call, and may kill the process or return an
	// error for the call.
	fault func(op string) error
}

func (p *process) call(op string) (err error) {
	if p.fault != nil && !p.dead {
		err = p.fault(op)
	}
	if p.dead {
		return syscall.ESRCH
	}
	return err
}

// change is call for those that need write access.
func (p *process) change(op string) error {
	if p.readOnly {
		return fs.ErrPermission
	}
	return p.call(op)
}

func (p *process) open(path string, flag int) (file, error) {
	check := p.change
	if flag == os.O_RDONLY {
		check = p.call
	}
	if err := check("open"); err != nil {
		return nil, err
	}
	dir, n := p.disk.lookup(filepath.Dir(path)), p.disk.lookup(path)
	if n == nil {
		if dir == nil || flag&os.O_CREATE == 0 {
			return nil, fs.ErrNotExist
		}
		n = new(inode)
		dir.link(filepath.Base(path), n)
	}
	return &diskFile{process: p, inode: n, path: path}, nil
}

func (p *process) directory(op, path string) (*inode, error) {
	if err := p.call(op); err != nil {
		return nil, err
	}
	if dir := p.disk.lookup(path); dir != nil {
		return dir, nil
	}
	return nil, fs.ErrNotExist
}

func (p *process) readDir(path string, limit int) ([]string, error) {
	dir, err := p.directory("readDir", path)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(dir.entries))
	if limit > 0 {
		names = names[:min(limit, len(names))]
	}
	p.listed += len(names)
	return names, nil
}

func (p *process) syncDir(path string) error {
	dir, err := p.directory("syncDir", path)
	if err == nil {
		dir.sync()
	}
	return err
}

func (p *process) mkdirAll(path string) error {
	if p.disk.lookup(path) != nil {
		return nil
	}
	if err := p.mkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := p.change("mkdir"); err != nil {
		return err
	}
	p.disk.lookup(filepath.Dir(path)).link(filepath.Base(path), newDirectory())
	return nil
}

func (p *process) mkdir(path string, _ fs.FileMode) error { return p.mkdirAll(path) }

func (p *process) rename(from, to string) error {
	if err := p.change("rename"); err != nil {
		return err
	}
	if p.disk.lookup(to) != nil {
		return fs.ErrExist
	}
	p.disk.lookup(filepath.Dir(to)).link(filepath.Base(to), p.disk.lookup(from))
	p.disk.lookup(filepath.Dir(from)).link(filepath.Base(from), nil)
	return nil
}

func (p *process) replace(from, to string) error {
	if err := p.change("replace"); err != nil {
		return err
	}
	dir := p.disk.lookup(filepath.Dir(to))
	dir.link(filepath.Base(to), p.disk.lookup(from))
	dir.link(filepath.Base(from), nil)
	return nil
}

func (p *process) remove(path string) error {
	if err := p.change("remove"); err != nil {
		return err
	}
	switch n := p.disk.lookup(path); {
	case n == nil:
		return fs.ErrNotExist
	case len(n.entries) > 0:
		return fs.ErrExist
	}
	p.disk.lookup(filepath.Dir(path)).link(filepath.Base(path), nil)
	return nil
}

func (p *process) removeDir(path string) error { return p.remove(path) }

type diskFile struct {
	process *process
	inode   *inode
	path    string
}

func (f *diskFile) ReadAt(buf []byte, offset int64) (int, error) {
	if err := f.process.call("read"); err != nil {
		return 0, err
	}
	n := copy(buf, f.inode.cached[min(int(offset), len(f.inode.cached)):])
	if f.process.read += n; n < len(buf) {
		return n, io.EOF
	}
	return n, nil
}

// WriteAt may get through some sectors before it fails.
func (f *diskFile) WriteAt(data []byte, offset int64) (int, error) {
	wasDead := f.process.dead
	err := f.process.change("write")
	if err != nil {
		end := int(offset) + f.process.disk.rand.IntN(len(data)+1)
		data = data[:max(0, end-end%sectorSize-int(offset))]
	}
	if wasDead || f.process.readOnly || len(data) == 0 {
		return 0, err
	}
	f.inode.write(data, int(offset))
	return len(data), err
}

func (f *diskFile) Truncate(size int64) error {
	err := f.process.change("truncate")
	if err == nil {
		f.inode.resize(int(size))
	}
	return err
}

// sync fails as it does on Linux: what it has not stored stays in the cache,
// and no later sync stores it.
func (f *diskFile) sync() error {
	err := f.process.call("sync")
	if err == nil {
		f.inode.sync()
	} else if !f.process.dead {
		f.inode.flush(f.process.disk.some())
	}
	return err
}

func (f *diskFile) uncache() error {
	err := f.process.call("uncache")
	if err == nil {
		f.inode.evict()
	}
	return err
}

func (f *diskFile) size() (int64, error) { return int64(len(f.inode.cached)), f.process.call("size") }

func (f *diskFile) linked() (bool, error) {
	return f.process.disk.lookup(f.path) == f.inode, f.process.call("linked")
}

func (f *diskFile) same(other file) (bool, error) {
	earlier, ok := other.(*diskFile)
	return ok && earlier.inode == f.inode, nil
}

func (f *diskFile) tryLock() (bool, error) {
	if err := f.process.call("lock"); err != nil {
		return false, err
	}
	if holder := f.inode.lockedBy; holder == nil || holder.process.dead {
		f.inode.lockedBy = f
	}
	return f.inode.lockedBy == f, nil
}

// lock cannot wait, as nobody else is running.
func (f *diskFile) lock() error {
	held, err := f.tryLock()
	if err == nil && !held {
		return syscall.EDEADLK
	}
	return err
}

func (f *diskFile) unlock() {
	if f.inode.lockedBy == f {
		f.inode.lockedBy = nil
	}
}

func (f *diskFile) Close() error {
	f.unlock()
	return nil
}
