package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/backends/internal/sweep"
	"github.com/syncgen/syncgen/internal/retry"
)

// maxStrays is how many strays stop a store's reads, or its writes, on every log.
const maxStrays = 4

// askRunning selects those of some sessions that are at work or wait for something
// in the server. One that only waits for its lost client is no sign of a blockage.
const askRunning = `
	SELECT id FROM information_schema.processlist
	WHERE id IN (%s) AND id <> CONNECTION_ID() AND command <> 'Sleep'
		AND COALESCE(state, '') NOT IN ('Writing to net', 'Sending to client')`

// A lane holds the statements that are likely to wait for the same thing.
type lane struct {
	log    int64 // 0 for the store as a whole
	writes bool
}

// strays keeps track of the statements that a store has given up on.
//
// The server does not end a statement when its client hangs up. If it is blocked,
// as by a backup's lock, each retry would so take one more of its connections until
// it had none left for anyone. A lane with a stray therefore sends nothing more
// until the server has finished that. KILL would be quicker, but it also ends a
// commit's wait for its replica, and readers would then see what a failover loses.
type strays struct {
	pool   *sql.DB
	asking chan struct{} // holds a token while a caller asks the server about them

	mu       sync.Mutex
	lanes    map[int64]lane // of each stray, by its session
	sessions map[any]int64  // the server's id for each of the driver's connections
}

func newStrays(pool *sql.DB) *strays {
	return &strays{pool: pool, asking: make(chan struct{}, 1), lanes: map[int64]lane{}, sessions: map[any]int64{}}
}

// session returns the server's id for a connection. It asks once for each.
func (s *strays) session(ctx context.Context, conn *sql.Conn) (int64, error) {
	var key any
	err := conn.Raw(func(driverConn any) error {
		key = driverConn
		return nil
	})
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	id, known := s.sessions[key]
	s.mu.Unlock()
	if known {
		return id, nil
	}
	err = conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&id)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) > 2*s.pool.Stats().OpenConnections {
		clear(s.sessions) // the pool does not tell which connections it has closed
	}
	s.sessions[key] = id
	return id, nil
}

// add notes that a session may still be running a statement.
func (s *strays) add(session int64, l lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes[session] = l
}

// blocking returns the sessions that keep a lane from sending, if any do.
func (s *strays) blocking(l lane) []int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var alike []int64
	inLane := false
	for session, other := range s.lanes {
		if other.writes == l.writes {
			alike = append(alike, session)
			inLane = inLane || other == l
		}
	}
	if inLane || len(alike) >= maxStrays {
		return alike
	}
	return nil
}

// await returns once a lane may send.
func (s *strays) await(ctx context.Context, l lane) error {
	for pace := new(retry.Backoff); s.blocking(l) != nil; {
		if err := pace.Sleep(ctx); err != nil {
			return err
		}
		if err := s.forgetFinished(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

// forgetFinished asks the server about the strays that block a lane. Callers take
// turns, so that however many wait, they need one connection.
func (s *strays) forgetFinished(ctx context.Context, l lane) error {
	select {
	case s.asking <- struct{}{}:
		defer func() { <-s.asking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	asked := s.blocking(l)
	if asked == nil {
		return nil
	}
	var session int64
	var running []int64
	err := query(ctx, s.pool, fmt.Sprintf(askRunning, sweep.List(asked)), func(rows *sql.Rows) error {
		return scan(ctx, rows, func() { running = append(running, session) }, &session)
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.lanes, func(session int64, _ lane) bool {
		return slices.Contains(asked, session) && !slices.Contains(running, session)
	})
	return nil
}
