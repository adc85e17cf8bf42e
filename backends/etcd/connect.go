package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
)

func connect(ctx context.Context, u *remote.URL) (*clientv3.Client, error) {
	if (u.User == "") != (u.Password == "") {
		return nil, errors.New("the URL needs both a user and a password, or neither")
	}
	if err := reach(ctx, u); err != nil {
		return nil, err
	}
	// By default gRPC leaves up to two minutes between tries to reconnect.
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: remote.Timeout / 2}
	reconnect.Backoff.BaseDelay, reconnect.Backoff.MaxDelay = remote.Timeout/100, remote.Timeout/5

	retry.Allow(ctx, remote.Timeout)
	return remote.Dial(ctx, func() (*clientv3.Client, error) {
		return clientv3.New(clientv3.Config{
			Endpoints:            u.Hosts,
			Username:             u.User,
			Password:             u.Password,
			TLS:                  u.TLS,
			DialTimeout:          remote.Timeout,
			DialKeepAliveTime:    remote.Timeout,
			DialKeepAliveTimeout: remote.Timeout / 2,
			DialOptions:          []grpc.DialOption{grpc.WithConnectParams(reconnect)},
			Logger:               zap.NewNop(),
		})
	}, discard)
}

// discard closes a client. Its Close returns context.Canceled when all is well.
func discard(client *clientv3.Client) { _ = client.Close() }

// reach waits until some member answers, and otherwise says why none does. The
// client library hides that, as it waits for a connection until its time is up.
func reach(ctx context.Context, u *remote.URL) error {
	retry.Allow(ctx, remote.Timeout)
	ctx, cancel := context.WithTimeout(ctx, remote.Timeout)
	defer cancel()
	results := make(chan error, len(u.Hosts))
	for _, host := range u.Hosts {
		go func() { results <- reachMember(ctx, u, host) }()
	}
	var reasons []error
	for range u.Hosts {
		err := <-results
		if err == nil {
			return nil
		}
		reasons = append(reasons, err)
	}
	return errors.Join(reasons...)
}

// reachMember keeps trying, as the member may be starting, unless TLS is at fault.
func reachMember(ctx context.Context, u *remote.URL, host string) error {
	reason := "no answer"
	for pace := new(retry.Backoff); pace.Sleep(ctx) == nil; {
		err := probe(ctx, u, host)
		if err == nil {
			return nil
		}
		if !unavailable(err) {
			break
		}
		reason = status.Convert(err).Message()
		if strings.Contains(reason, "tls: ") {
			break
		}
		if u.TLS == nil && !strings.Contains(reason, "while dialing") {
			reason += " (if the member uses TLS, add tls=true or ca=FILE to the URL)"
		}
	}
	return fmt.Errorf("%s: %s", host, reason)
}

// probe makes one request on a connection of its own. A refusal is an answer too.
func probe(ctx context.Context, u *remote.URL, host string) error {
	security := insecure.NewCredentials()
	if u.TLS != nil {
		security = credentials.NewTLS(u.TLS)
	}
	conn, err := grpc.NewClient("passthrough:///"+host, grpc.WithTransportCredentials(security))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = pb.NewMaintenanceClient(conn).Status(ctx, new(pb.StatusRequest))
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled {
		return err
	}
	return nil
}
