package coord

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

const (
	defaultTTL = 10 * time.Second
	minTTL     = 10 * time.Millisecond
	// maxName bounds keys, groups' names and labels, in bytes.
	maxName   = 1024
	maxShards = 4096
)

// An Option changes how a session joins.
type Option func(*config)

// TTL sets how long the session may go without a heartbeat before others evict it.
// The default is 10 s. Members need not agree on it.
func TTL(d time.Duration) Option { return func(c *config) { c.ttl = d } }

// As sets the member's label, which need not be unique. The default is the host's
// name and the process id.
func As(label string) Option { return func(c *config) { c.label = label } }

// Logger sends warnings, such as of a lapse or an eviction, to logger instead of
// [slog.Default].
func Logger(logger *slog.Logger) Option { return func(c *config) { c.logger = logger } }

// With passes options on to the state under the session, such as for metrics or history.
func With(opts ...runtime.Option) Option {
	return func(c *config) { c.runtime = append(c.runtime, opts...) }
}

type config struct {
	ttl     time.Duration
	label   string
	logger  *slog.Logger
	runtime []runtime.Option
	clock   clock
}

func configure(opts []Option) (config, error) {
	host, _ := os.Hostname() // Without it, the process id is still of use.
	c := config{ttl: defaultTTL, label: fmt.Sprintf("%s:%d", host, os.Getpid()), clock: systemClock{}}
	for _, opt := range opts {
		opt(&c)
	}
	if c.logger == nil {
		c.logger = slog.Default()
	}
	if c.ttl < minTTL {
		return c, fmt.Errorf("coord: the TTL must be at least %v, not %v", minTTL, c.ttl)
	}
	return c, checkName("label", c.label)
}

func checkName(kind, name string) error {
	if name == "" || len(name) > maxName {
		return fmt.Errorf("coord: a %s must have 1 to %d bytes, not %d", kind, maxName, len(name))
	}
	return nil
}

// beatInterval leaves room in a lease for an outage of half a TTL that begins just
// before a heartbeat, and for the retry after it.
func (c config) beatInterval() time.Duration { return c.ttl / 4 }

// leaseTime falls short of the TTL by a margin for clocks that run at different rates.
func (c config) leaseTime() time.Duration { return c.ttl - c.ttl/10 }

// rescueTime is what is left of a lease just after the longest outage that it must survive.
func (c config) rescueTime() time.Duration {
	return c.leaseTime() - c.beatInterval() - c.ttl/2 - c.ttl/100
}

// retryPause separates the attempts at a write that the store has turned down.
func (c config) retryPause() time.Duration { return min(c.ttl/40, time.Second) }

// restartPause keeps a function that returns at once from flooding the store.
func (c config) restartPause() time.Duration { return min(c.ttl/10, time.Second) }
