package ctl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (s *session) remove(ctx context.Context, args []string) error {
	name := args[0]
	// Damage must not stand in the way: deleting is how one recovers from it.
	if seg, err := segment.Find(ctx, s.store, name); err == nil {
		_ = seg.Close() // nothing was written
	} else if !errors.Is(err, segment.ErrCorrupt) {
		return about(name, err)
	}
	if !s.yes && !s.confirm(ctx, "Delete "+render.Name(name)+" for good?") {
		return about(name, errors.New("not deleted; answer y, or pass -y"))
	}
	return about(name, s.store.Delete(ctx, name))
}

// confirm takes anything but a clear yes for no.
func (s *session) confirm(ctx context.Context, question string) bool {
	fmt.Fprint(s.Stderr, question, " [y/N] ")
	answer, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(s.Stdin).ReadString('\n') })
	if err != nil {
		fmt.Fprintln(s.Stderr) // no line break was typed
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
