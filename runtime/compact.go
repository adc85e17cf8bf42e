package runtime

import (
	"context"

	"github.com/syncgen/syncgen/runtime/internal/compact"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (s *core) Compact(ctx context.Context) error {
	d := &s.driver
	if d.opts.readOnly {
		return named(s.name, ErrReadOnly)
	}
	if err := s.Refresh(ctx); err != nil {
		return err
	}
	var target segment.Position
	for {
		var job *compact.Job
		err := s.run(ctx, func() session.Result {
			switch err := d.compactor.Obstacle(); {
			case err != nil:
				return session.Result{Err: err}
			case d.Replica.Verdict().MustRecord:
				return d.recordSchema()
			case !d.Replica.Level():
				_, result := d.Settle()
				return result
			case target == 0:
				target = d.Cursor.Position
			}
			job = d.compactor.Begin()
			return session.Result{}
		})
		if err != nil {
			return err
		}
		select {
		case <-job.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
		if !job.Outdated && job.Position >= target && (job.Truncates || job.Err != nil) {
			return named(s.name, job.Err)
		}
	}
}
