package etcd_test

import (
	"context"
	"fmt"
	"log"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/syncgen/syncgen/backends/etcd"
)

// A store on the program's own client has its credentials and TLS settings.
func ExampleNew() {
	ctx := context.Background()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{"localhost:2379"}, DialKeepAliveTime: 10 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	store, err := etcd.New(ctx, client, etcd.WithPrefix("shop/"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	fmt.Println(store.List(ctx))
}
