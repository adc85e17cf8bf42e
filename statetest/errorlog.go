package statetest

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/syncgen/syncgen/runtime"
)

// An errorLog collects what the handles log.
type errorLog struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

// option has a handle log its errors to l.
func (l *errorLog) option() runtime.Option {
	return runtime.WithLogger(slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelError, ReplaceAttr: withoutNoise})))
}

func (l *errorLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.Write(line)
}

// first returns the first error that has been logged, if there is one.
func (l *errorLog) first() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	line, _, logged := strings.Cut(l.lines.String(), "\n")
	if !logged {
		return nil
	}
	return fmt.Errorf("the runtime logged an error: %s", line)
}

func withoutNoise(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == "state" {
		return slog.Attr{}
	}
	return a
}
