package nats_test

import (
	"context"
	"fmt"
	"log"

	natsgo "github.com/nats-io/nats.go"

	"github.com/syncgen/syncgen/backends/nats"
)

// A store on the program's own conn has its credentials and TLS settings.
func ExampleNew() {
	ctx := context.Background()
	conn, err := natsgo.Connect(natsgo.DefaultURL, natsgo.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	// SyncAlways says that the servers are configured with sync_interval: always.
	store, err := nats.New(ctx, conn, nats.WithStream("shop"), nats.SyncAlways())
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	fmt.Println(store.List(ctx))
}
