package driver_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/arrowhouse-go/arrowhouse/driver"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestSqlx(t *testing.T) {
	type book struct {
		ID     int      `db:"id"`
		Title  string   `db:"title"`
		Rating *float64 `db:"rating"`
		Tags   []string `db:"tags"`
	}
	books := []book{{1, "it's :a ?", new(4.5), []string{"x", "y"}}, {2, "b", nil, []string{}}, {3, "c", nil, []string{"z"}}, {4, "d", nil, []string{}}}
	const insert = "INSERT INTO books (id, title, rating, tags) VALUES (:id, :title, :rating, :tags)"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := sqlx.NewDb(e.Open(t), driver.Name)
		ch.Exec(t, db, "CREATE TABLE books (id UInt32, title String, rating Nullable(Float64), tags Array(String)) ENGINE = Memory")
		result, err := db.NamedExec(insert, books[:2])
		ch.Must(t, err)
		inserted, err := result.RowsAffected()
		ch.Must(t, err)
		ch.Equal(t, inserted, 2)

		tx := db.MustBegin()
		batch, err := tx.PrepareNamed(insert)
		ch.Must(t, err)
		for _, b := range books[2:] {
			batch.MustExec(b)
		}
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM books"), 2)
		ch.Must(t, tx.Commit())

		var all []book
		ch.Must(t, db.Select(&all, "SELECT * FROM books ORDER BY id"))
		ch.Equal(t, all, books)

		var got, scanned book
		ch.Must(t, db.Get(&got, "SELECT * FROM books WHERE title = ?", books[0].Title))
		ch.Must(t, db.QueryRowx("SELECT * FROM books WHERE id = ?", 3).StructScan(&scanned))
		ch.Equal(t, []book{got, scanned}, []book{books[0], books[2]})
		ch.Fails(t, db.Get(&got, "SELECT * FROM books WHERE id = 0"), sql.ErrNoRows)

		cells := map[string]any{}
		ch.Must(t, db.QueryRowx("SELECT * FROM books WHERE id = 3").MapScan(cells))
		ch.Equal(t, cells, map[string]any{"id": uint32(3), "title": "c", "rating": nil, "tags": []string{"z"}})

		query, args, err := sqlx.In("SELECT title FROM books WHERE id IN (?) ORDER BY id", []int{2, 4})
		ch.Must(t, err)
		var titles []string
		ch.Must(t, db.Select(&titles, db.Rebind(query), args...))
		ch.Equal(t, titles, []string{"b", "d"})

		ch.SameOutcomes(t, db.DB, func(ctx context.Context, query string) error {
			return db.SelectContext(ctx, new([]struct{ N uint64 }), query)
		})
	})
}
