package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// leaderPatience is how long a writer waits for the one ahead of it to sync,
	// before it takes that one for stopped or dead.
	leaderPatience = 50 * time.Millisecond

	// maxExchanged is the number of bytes at which Exchange stops reading.
	maxExchanged = 1 << 20
)

var errDisplaced = errors.New("the record was lost in a failed sync")

// A grouper takes a handle through the steps of an append that shares its sync.
type grouper struct{ *handle }

// Exchange lets writers in any number of processes share their syncs. Each adds
// its frame to the group that lies past the head, and gives up the lock. The
// writer of a group's first frame is its leader: it syncs and publishes all of
// them, while later frames gather to form the next group.
//
// Nothing depends on the leader, since whoever takes the lock for any other
// purpose commits the group too.
func (h *handle) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	at, g, err := grouper{h}.appendToGroup(ctx, data)
	if err != nil {
		return 0, nil, err
	}
	if records := (grouper{h}).readThrough(g, after); len(records) > 0 && bytes.Equal(records[len(records)-1].Data, data) {
		return at, records, nil
	}
	var records []segment.Record
	size := 0
	for record, err := range h.Read(ctx, after) {
		if err != nil || size >= maxExchanged {
			break
		}
		if record.Position == at && !bytes.Equal(record.Data, data) {
			return 0, nil, errDisplaced
		}
		records, size = append(records, record), size+frameHeaderSize+len(record.Data)
	}
	return at, records, nil
}

// A group is the whole frames that follow the head in one log file.
type group struct {
	file       logFile
	start, end cursor
	frames     []byte // valid while the lock is held
}

// appendToGroup returns the record's position, and the group that ends with it if
// it has joined one.
func (h grouper) appendToGroup(ctx context.Context, data []byte) (segment.Position, group, error) {
	g, err := h.join(ctx, data)
	if errors.Is(err, errNoGroup) {
		at, err := h.Append(ctx, segment.Any, data)
		return at, group{}, err
	}
	if err == nil {
		err = h.commit(ctx, g)
	}
	return g.end.position - 1, g, err
}

// readThrough returns the records from after to the end of a group that has been
// published, if they are all in its file and that is still open. It saves most of
// the system calls of a Read.
func (h grouper) readThrough(g group, after segment.Position) []segment.Record {
	at, ok := h.cursors.find(after + 1)
	if !ok || at.file != g.end.file || at.offset < g.file.start.offset || at.position >= g.end.position || g.end.offset == 0 {
		return nil
	}
	rest, err := readAt(g.file, make([]byte, g.end.offset-at.offset), at.offset)
	if err != nil {
		return nil
	}
	records := make([]segment.Record, 0, g.end.position-at.position)
	var last cursor
	for at != g.end {
		record, err := parseFrame(rest, h.id, at.position)
		if err != nil || !record.intact() {
			return nil
		}
		records = append(records, segment.Record{Position: at.position, Data: record.data()})
		last, at, rest = at, at.advance(len(record), h.fileSize), rest[len(record):]
	}
	h.cursors.remember(last)
	h.cursors.remember(at)
	return records
}

// commit returns once the last frame of a group, which is this handle's, is
// durable and published.
func (h grouper) commit(ctx context.Context, g group) (err error) {
	at := g.end.position - 1
	if at == g.start.position {
		err = h.lead(ctx, g)
	} else {
		err = h.follow(ctx, at)
	}
	if err != nil {
		// This writes the group again, and syncs it under the lock.
		hd, err := h.settled(ctx)
		if err == nil && hd.tail() < at {
			err = errDisplaced
		}
		if segment.Definite(err) {
			err = errors.New(err.Error()) // or it would deny the doubt
		}
		if err != nil {
			return fmt.Errorf("the record may have landed: %w", err)
		}
	}
	return nil
}

// errNoGroup says that the log needs more than a sync of one file, or that the
// group has no room.
var errNoGroup = errors.New("no group can form")

// join adds a frame to the group, and returns that.
func (h grouper) join(ctx context.Context, data []byte) (group, error) {
	if len(data) > maxCopied {
		return group{}, errNoGroup
	}
	if err := h.acquire(ctx); err != nil {
		return group{}, rejected(err)
	}
	defer h.leave()
	g, err := h.findGroup()
	if err != nil || g.end.offset == 0 || len(g.frames) >= groupWindow {
		return group{}, errNoGroup
	}
	if !h.marked {
		if err := writeDurably(h.headFile, []byte{1}, groupMarkOffset); err != nil {
			return group{}, rejected(err)
		}
		h.marked = true
	}
	header := frameHeader{position: g.end.position, length: uint32(len(data)), sum: checksum(data)}
	if err := h.write(g.file, g.end.offset, header, data); err != nil {
		return group{}, takeBack(g.file, g.end.offset, err)
	}
	g.end = g.end.advance(frameHeaderSize+len(data), h.fileSize)
	return g, nil
}

// findGroup returns the group, which may be empty. It fails if there is anything
// for [handle.settle] or [handle.sync] to do. The lock must be held.
func (h grouper) findGroup() (group, error) {
	hd, err := h.lockedHead()
	if err != nil {
		return group{}, err
	}
	if h.readOnly != nil || hd.next.offset == 0 || h.cursors.atLeast(hd.next) != hd.next {
		return group{}, errNoGroup
	}
	f, err := h.activate(hd.next, false)
	if err != nil || f.trimmed() && h.named != f.start {
		return group{}, errNoGroup
	}
	for _, size := range []int{2 << 10, groupWindow + frameHeaderSize + maxCopied + 1} {
		if len(h.groupBuffer) < size {
			h.groupBuffer = make([]byte, size)
		}
		content, err := readAt(f, h.groupBuffer[:size], hd.next.offset)
		if err != nil {
			return group{}, err
		}
		end, rest, _ := h.skip(hd.next, content, maxPosition)
		if end.offset == 0 || len(rest) > 0 && rest[0] == 0 || len(rest) == 0 && len(content) < size {
			return group{file: f, start: hd.next, end: end, frames: content[:len(content)-len(rest)]}, nil
		}
	}
	return group{}, errNoGroup
}

// follow waits until the record at a position is published, or is the first of
// those that are not. In that case it leads them.
func (h grouper) follow(ctx context.Context, at segment.Position) error {
	patient, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	if tail, err := h.await(patient, at-2); err != nil || tail >= at {
		return err
	}
	if err := h.acquire(ctx); err != nil {
		return err
	}
	g, err := h.findGroup()
	if err == nil && g.start.position == at {
		// If an earlier sync has failed, only a new write will be stored.
		_, err = g.file.WriteAt(g.frames, g.start.offset)
	}
	h.leave()
	switch {
	case err != nil || g.start.position > at:
		return err
	case g.start.position < at || g.end.position <= at:
		return errDisplaced
	}
	return h.lead(ctx, g)
}

// lead syncs a group that this handle has just written, and publishes it. The
// lock must not be held, so the sync fails if the file is closed meanwhile.
func (h grouper) lead(ctx context.Context, g group) error {
	if err := g.file.sync(); err != nil {
		return err
	}
	if err := h.acquire(ctx); err != nil {
		return err
	}
	defer h.leave()
	hd, err := h.lockedHead()
	if err != nil || hd.next.position >= g.end.position {
		return err
	}
	if hd.next = g.end; g.end.file != g.start.file {
		h.closeActive()
	}
	return h.publish(hd)
}
