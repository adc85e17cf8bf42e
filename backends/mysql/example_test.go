package mysql_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/syncgen/syncgen/backends/mysql"
)

// A store on the program's own pool has its credentials and TLS settings.
func ExampleNew() {
	ctx := context.Background()
	db, err := sql.Open("mysql", os.Getenv("DATABASE_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	store, err := mysql.New(ctx, db, mysql.WithPrefix("shop"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	fmt.Println(store.List(ctx))
}
