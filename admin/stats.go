package admin

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
)

// statsPatience is how long stats waits for a store that does not answer.
const statsPatience = 3 * time.Second

func (s *session) stats(ctx context.Context, _ []string) error {
	ctx, cancel := context.WithTimeout(ctx, statsPatience)
	defer cancel()
	trouble := s.Refresh(ctx)

	st := s.Stats()
	rows := []struct {
		name  string
		value any
	}{
		{"name", s.Name()},
		{"id", s.Schema.ID},
		{"version", s.Schema.Version},
		{"format", st.Format},
		{"revision", st.Revision},
		{"oldest_revision", st.OldestRevision},
		{"retention", st.Retention.String()},
		{"confirmed", render.Time(st.Confirmed.UTC())},
		{"snapshot_bytes", st.SnapshotBytes},
		{"log_updates", st.LogUpdates},
		{"log_bytes", st.LogBytes},
		{"commits", st.Commits},
		{"conflicts", st.Conflicts},
		{"compactions", st.Compactions},
		{"divergences", st.Divergences},
		{"compaction_blocked", st.CompactionBlocked},
		{"error", trouble},
	}
	var members []string
	for _, row := range rows {
		text := fmt.Sprint(row.value)
		switch row.value.(type) {
		case nil:
			continue
		case string, error:
			members = append(members, fmt.Sprintf("%q:%s", row.name, render.JSONString(text)))
		default:
			members = append(members, fmt.Sprintf("%q:%s", row.name, text))
		}
		if !s.JSON {
			s.Printf("%-19s %s\n", strings.ReplaceAll(row.name, "_", " "), render.Printable(text))
		}
	}
	if s.JSON {
		s.Printf("{%s}\n", strings.Join(members, ","))
	}
	return nil
}

func (s *session) compact(ctx context.Context, _ []string) error {
	if err := s.Compact(ctx); err != nil {
		return err
	}
	st := s.Stats()
	s.Printf("compacted at revision %d; the snapshot takes %s\n", st.Revision-st.LogUpdates, cli.Size(st.SnapshotBytes))
	return nil
}
