// Embed runs three nodes in its own process, and rewrites a text file as
// partitioned Parquet. From the repository's root:
//
//	go run ./examples/embed warehouse examples/sales
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/config"
	"github.com/oribi-db/oribi/node"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: embed WAREHOUSE SALES_DIR")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, warehouse, sales string) (err error) {
	settings := config.Default()
	settings.Warehouse, settings.LogLevel = warehouse, slog.LevelError
	nodes, err := node.StartCluster(ctx, settings, 3)
	if err != nil {
		return err
	}
	var session client.Config
	for _, n := range nodes {
		defer func() { err = errors.Join(err, n.Close()) }()
		session.Addresses = append(session.Addresses, n.Address())
	}
	db := sql.OpenDB(client.NewConnector(session))
	defer db.Close()
	if err := rewrite(ctx, db, sales); err != nil {
		return err
	}
	var orders int
	var revenue string
	err = db.QueryRowContext(ctx, "SELECT count(*), sum(quantity * price) FROM sales WHERE y = ? AND m = ?", 2025, 1).Scan(&orders, &revenue)
	if err == nil {
		fmt.Printf("January 2025: %d orders for %s\n", orders, revenue)
	}
	return err
}

func rewrite(ctx context.Context, db *sql.DB, sales string) error {
	const columns = "(id INT, sold_on DATE, city STRING, product STRING, quantity INT, price DECIMAL(9,2))"
	if _, err := db.ExecContext(ctx, "CREATE EXTERNAL TABLE IF NOT EXISTS sales_text "+columns+
		" ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION ? TBLPROPERTIES ('skip.header.line.count' = '1')", sales); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS sales "+columns+" PARTITIONED BY (y INT, m INT) STORED AS PARQUET"); err != nil {
		return err
	}
	result, err := db.ExecContext(ctx, "INSERT OVERWRITE sales PARTITION (y, m) SELECT *, year(sold_on), month(sold_on) FROM sales_text")
	if err != nil {
		return err
	}
	rows, err := result.RowsAffected()
	if err == nil {
		fmt.Printf("Wrote %d rows\n", rows)
	}
	return err
}
