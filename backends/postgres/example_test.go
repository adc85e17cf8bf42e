package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/syncgen/syncgen/backends/postgres"
)

// A store on the program's own pool has its credentials and TLS settings.
func ExampleNew() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	store, err := postgres.New(ctx, pool, postgres.WithSchema("shop"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	fmt.Println(store.List(ctx))
}
