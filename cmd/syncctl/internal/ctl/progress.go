package ctl

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/runtime/segment"
)

// redrawEvery is also how long work must take before it shows progress.
const redrawEvery = 200 * time.Millisecond

// A progress keeps one line of a terminal up to date.
type progress struct {
	terminal io.Writer // nil if there is none
	drawn    time.Time
	width    int
}

func (s *session) progress() *progress {
	p := &progress{drawn: time.Now()}
	if s.StderrIsTerminal {
		p.terminal = s.Stderr
	}
	return p
}

// due reports whether it is time to show something.
func (p *progress) due() bool { return p.terminal != nil && time.Since(p.drawn) >= redrawEvery }

// show overwrites the line with spaces, not escapes, which any terminal follows.
func (p *progress) show(line string) {
	p.drawn, p.width = time.Now(), max(p.width, len(line))
	fmt.Fprintf(p.terminal, "\r%-*s", p.width, line)
}

func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprintf(p.terminal, "\r%s\r", strings.Repeat(" ", p.width))
	}
}

// A meteredSegment shows how much has been read from it.
type meteredSegment struct {
	segment.Segment
	progress *progress
	read     int
}

func (m *meteredSegment) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		for r, err := range m.Segment.Read(ctx, after) {
			if m.read += len(r.Data); m.progress.due() {
				m.progress.show("read " + cli.Size(m.read))
			}
			if !yield(r, err) {
				return
			}
		}
	}
}
