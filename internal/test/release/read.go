package release

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/test/release/shop"
	"github.com/syncgen/syncgen/runtime"
)

// A state is what a release read from one log of a sample.
type state struct {
	Revision  uint64
	Value     string
	Retention time.Duration
	// Oldest is the first revision that the log keeps, and OldestValue the digest of its value.
	Oldest      uint64
	OldestValue string
	Changes     []change
}

// through returns s with its history cut off after a revision.
func (s state) through(revision uint64) state {
	s.Revision, s.Changes = revision, s.Changes[:revision-s.Oldest]
	return s
}

// A change is one step of a state's history.
type change struct {
	Revision uint64
	Time     time.Time
	Actor    string `json:",omitempty"`
	// Update is a call with its arguments, or the digest of a rewrite's result.
	Update string
	// Value is the digest of the value after the change. It is empty in the middle of a transaction.
	Value string `json:",omitempty"`
}

// readChanges returns the changes after one revision and up to another.
func readChanges[S any](ctx context.Context, h *runtime.Synchronizer[S], after, through uint64) ([]change, error) {
	if after == through {
		return nil, nil
	}
	var changes []change
	for c, err := range h.Changes(ctx, after) {
		if err != nil {
			return nil, fmt.Errorf("reading the changes after revision %d: %w", after, err)
		}
		changes = append(changes, change{Revision: c.Revision, Time: c.Time.UTC(), Actor: c.Actor, Update: updateText(c)})
		if c.Revision >= through {
			break
		}
	}
	for i, c := range changes {
		// The calls of a transaction share their time, and no state exists between them.
		if i+1 < len(changes) && changes[i+1].Time.Equal(c.Time) {
			continue
		}
		value, err := digestAt(ctx, h, c.Revision)
		if err != nil {
			return nil, err
		}
		changes[i].Value = value
	}
	return changes, nil
}

func digestAt[S any](ctx context.Context, h *runtime.Synchronizer[S], revision uint64) (string, error) {
	value, err := h.StateAt(ctx, revision)
	if err != nil {
		return "", fmt.Errorf("reading the state at revision %d: %w", revision, err)
	}
	return digest(text(value)), nil
}

func updateText[S any](c runtime.Change[S]) string {
	if c.State != nil {
		return "rewrite " + digest(text(*c.State))
	}
	return c.Update.UpdateID() + " " + text(c.Update)
}

// text spells out a state or an update. It gives only the digest of one that is very long.
func text(value any) string {
	const longest = 2000
	var s string
	switch v := value.(type) {
	case shop.Shop:
		s = shop.Text(v)
	case shop.ShopMoveUpdate:
		s = fmt.Sprint(&v.Home, v.Rating)
	default:
		s = fmt.Sprint(v)
	}
	if len(s) > longest {
		return digest(s)
	}
	return s
}

func digest(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }
