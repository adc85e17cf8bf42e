// Embedded runs one NATS or etcd node for package servers.
//
// Usage:
//
//	embedded nats|etcd CONFIG
//
// It logs "embedded: ready" once it serves, and crashes when its input ends.
// An etcd node also takes the lines "isolate" and "rejoin" from its input.
package main

import (
	"bufio"
	"errors"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.etcd.io/etcd/server/v3/embed"
)

// logger is apart from the standard one, which the servers may redirect.
var logger = log.New(os.Stderr, "embedded: ", 0)

func main() {
	commands := make(chan string, 16)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			commands <- lines.Text()
		}
		os.Exit(1) // with no chance to flush, or to hand over leadership
	}()
	switch {
	case len(os.Args) == 3 && os.Args[1] == "nats":
		logger.Fatal(serveNATS(os.Args[2]))
	case len(os.Args) == 3 && os.Args[1] == "etcd":
		logger.Fatal(serveEtcd(os.Args[2], commands))
	}
	logger.Fatal("usage: embedded nats|etcd CONFIG")
}

func serveNATS(configFile string) error {
	opts, err := server.ProcessConfigFile(configFile)
	if err != nil {
		return err
	}
	_, err = os.Stat(opts.StoreDir)
	restarted := err == nil
	s, err := server.NewServer(opts)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()

	peers := len(opts.Routes) + 1
	for !s.ReadyForConnections(time.Second) || peers > 1 && !s.JetStreamIsCurrent() {
		time.Sleep(10 * time.Millisecond)
	}
	// The leader of a new cluster waits to hear from every peer. After a restart, one may be down.
	for peers > 1 && !restarted && s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) < peers {
		time.Sleep(10 * time.Millisecond)
	}
	logger.Print("ready")
	s.WaitForShutdown()
	return errors.New("the server has shut down")
}

func serveEtcd(configFile string, commands <-chan string) error {
	config, err := embed.ConfigFromFile(configFile)
	if err != nil {
		return err
	}
	e, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	<-e.Server.ReadyNotify()
	logger.Print("ready")
	for {
		select {
		case err := <-e.Err():
			return err
		case command := <-commands:
			for _, member := range e.Server.Cluster().Members() {
				if command == "isolate" {
					e.Server.CutPeer(member.ID)
				} else {
					e.Server.MendPeer(member.ID)
				}
			}
		}
	}
}
