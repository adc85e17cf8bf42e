package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// ignoredParams tune another client library, and have no bearing on safety.
var ignoredParams = []string{
	"gssdelegation", "gsslib", "load_balance_hosts", "sslcompression", // libpq
	"pool_timeout", "socket_timeout", "statement_cache_size", // Prisma
	"prepareThreshold", "reWriteBatchedInserts", "tcpKeepAlive", // JDBC
	"supa", "uselibpqcompat",
}

// refusedParams ask for a check that pgx cannot make.
var refusedParams = []string{"requirepeer", "sslcrl", "sslcrldir"}

// params are a URL's parameters that pgx does not know. It sends them to the
// server as settings, so those that are meant for a client must be taken out.
type params map[string]string

func (p params) take(name string) string {
	defer delete(p, name)
	return p[name]
}

// number takes a parameter that is a count, or 0 if it is absent.
func (p params) number(name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(p.take(name), "0"))
	if err != nil || n < 0 || n > math.MaxInt32 {
		return 0, fmt.Errorf("the URL parameter %s must be a number", name)
	}
	return n, nil
}

// parseURL reads a URL as libpq, Prisma or JDBC would be given it.
func parseURL(url string) (*pgxpool.Config, config, error) {
	poolConfig, err := parseWithPgx(url)
	if err != nil {
		return nil, config{}, err
	}
	conn := &poolConfig.ConnConfig.Config
	p := params(conn.RuntimeParams)
	c := config{schema: p.take("schema"), viaPooler: p.take("pgbouncer") == "true", ownsPool: true}
	c.acceptLoss, err = remote.ParseAcceptLoss(p.take("accept_loss"))
	if err != nil {
		return nil, c, err
	}

	for _, name := range ignoredParams {
		delete(p, name)
	}
	for _, name := range refusedParams {
		if p.take(name) != "" {
			return nil, c, fmt.Errorf("the URL parameter %s is not supported", name)
		}
	}
	if p.take("gssencmode") == "require" {
		return nil, c, errors.New("gssencmode=require is not supported: use sslmode")
	}
	if path := p.take("currentSchema"); path != "" {
		p["search_path"] = path
	}
	if name := cmp.Or(p.take("application_name"), p.take("ApplicationName"), p.take("fallback_application_name")); name != "" {
		p["application_name"] = name
	}
	limit, err := p.number("connection_limit")
	if err != nil {
		return nil, c, err
	}
	poolConfig.MaxConns = cmp.Or(int32(limit), poolConfig.MaxConns)

	// Without these, one silent host would use up a whole attempt.
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, remote.Timeout/2)
	poolConfig.PingTimeout = cmp.Or(poolConfig.PingTimeout, remote.Timeout/5)

	return poolConfig, c, errors.Join(setKeepAlive(conn, p), setHostAddr(conn, p))
}

func setKeepAlive(conn *pgconn.Config, p params) error {
	idle, idleErr := p.number("keepalives_idle")
	interval, intervalErr := p.number("keepalives_interval")
	count, countErr := p.number("keepalives_count")
	dialer := net.Dialer{KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   p.take("keepalives") != "0",
		Idle:     time.Duration(idle) * time.Second,
		Interval: time.Duration(interval) * time.Second,
		Count:    count,
	}}
	conn.DialFunc = dialer.DialContext
	return errors.Join(idleErr, intervalErr, countErr)
}

// setHostAddr connects to the given addresses in place of the hosts, whose names
// still serve to check certificates.
func setHostAddr(conn *pgconn.Config, p params) error {
	list := p.take("hostaddr")
	if list == "" {
		return nil
	}
	hosts := []string{conn.Host}
	for _, fallback := range conn.Fallbacks {
		if fallback.Host != hosts[len(hosts)-1] {
			hosts = append(hosts, fallback.Host)
		}
	}
	addrs, addrOf := strings.Split(list, ","), map[string]string{}
	for i, addr := range addrs {
		if len(addrs) != len(hosts) || net.ParseIP(addr) == nil {
			return errors.New("the URL parameter hostaddr must have one IP address for each host")
		}
		if network, _ := pgconn.NetworkAddress(hosts[i], 0); network == "unix" {
			return errors.New("the URL parameter hostaddr needs a host: give the address as the host instead")
		}
		addrOf[hosts[i]] = addr
	}
	conn.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{addrOf[host]}, nil }
	return nil
}

// parseWithPgx keeps the URL out of its errors, as pgx hides passwords only where
// it can recognize them.
func parseWithPgx(url string) (*pgxpool.Config, error) {
	if err := remote.CheckUserinfo(url); err != nil {
		return nil, err
	}
	poolConfig, err := pgxpool.ParseConfig(url)
	if err == nil {
		return poolConfig, nil
	}
	parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return nil, errors.New("cannot parse the URL")
	}
	parseErr.ConnString = ""
	reason := strings.TrimPrefix(parseErr.Error(), "cannot parse ``: ")
	if strings.HasPrefix(reason, "failed to parse as") {
		reason, _, _ = strings.Cut(reason, " (") // the detail quotes the input
	}
	return nil, fmt.Errorf("cannot parse the URL: %s", reason)
}
