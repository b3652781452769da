package driver_test

import (
	"bytes"
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// routes are the ways by which one engine's values reach an application.
type routes struct {
	engine engine.DeliveryI
	// direct uses ScanColumn on Go 1.27, viaNext never does, and viaBytes has
	// only Deliver and its Arrow bytes.
	direct, viaNext, viaBytes *sql.DB
}

func openRoutes(t *testing.T, dsn string) routes {
	t.Helper()
	config, err := driver.ParseDSN(dsn)
	ch.Must(t, err)
	connector, err := driver.NewConnector(config)
	ch.Must(t, err)
	open := func(c sqldriver.Connector) *sql.DB {
		db := sql.OpenDB(c)
		t.Cleanup(func() { db.Close() })
		return db
	}
	e := connector.Engine()
	return routes{e, open(connector), open(nextOnlyConnector{connector}), open(driver.ConnectorFor(bytesOnlyEngine{e}, nil))}
}

func readOnlyDSN(t *testing.T, e ch.Engine) string {
	t.Helper()
	if e.Server == nil {
		return ch.WithKeys(e.DSN, "readonly=1")
	}
	u, err := url.Parse(e.DSN)
	ch.Must(t, err)
	u.User = url.User(ch.UserReader)
	return u.String()
}

type bytesOnlyEngine struct{ inner engine.DeliveryI }

func (e bytesOnlyEngine) Deliver(ctx context.Context, req engine.Request) (engine.StreamI, engine.Result, error) {
	stream, result, err := e.inner.Deliver(ctx, req)
	return struct{ engine.StreamI }{stream}, result, err
}

type nextOnlyConnector struct{ sqldriver.Connector }

func (c nextOnlyConnector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	return nextOnlyConn{opened}, err
}

type nextOnlyConn struct{ sqldriver.Conn }

func (c nextOnlyConn) QueryContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	rows, err := c.Conn.(sqldriver.QueryerContext).QueryContext(ctx, query, args)
	if err != nil {
		return nil, err
	}
	type named = sqldriver.RowsColumnTypeDatabaseTypeName
	return struct{ named }{rows.(named)}, nil
}

// anyResult is a whole result, scanned into any.
type anyResult struct {
	types []string
	rows  [][]any
}

func scanAnyResult(db *sql.DB, query string) (result anyResult, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return result, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return result, err
	}
	for _, column := range columns {
		result.types = append(result.types, column.DatabaseTypeName())
	}
	for rows.Next() {
		row, dest := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			dest[i] = &row[i]
		}
		if err := rows.Scan(dest...); err != nil {
			return result, err
		}
		result.rows = append(result.rows, row)
	}
	return result, rows.Err()
}

// scanEachWay returns the result on which all routes agree.
func (r routes) scanEachWay(query string) (anyResult, error) {
	want, err := scanAnyResult(r.direct, query)
	if err != nil {
		return want, err
	}
	for name, db := range map[string]*sql.DB{"Next": r.viaNext, "Arrow bytes": r.viaBytes} {
		got, err := scanAnyResult(db, query)
		if err != nil {
			return want, fmt.Errorf("through %s: %w", name, err)
		}
		if exactly(got.types) != exactly(want.types) || exactly(got.rows) != exactly(want.rows) {
			return want, fmt.Errorf("through %s: got %.300s, want %.300s", name, exactly(got.rows), exactly(want.rows))
		}
	}
	return want, nil
}

// validateArrow has arrow-go read and validate the bytes of Deliver. It returns
// the first column's type name and the number of rows.
func (r routes) validateArrow(query string) (typeName string, rows int64, err error) {
	stream, _, err := r.engine.Deliver(context.Background(), engine.Request{SQL: query})
	if err != nil {
		return "", 0, err
	}
	defer stream.Close()
	var joined bytes.Buffer
	for frame, ok := stream.Next(); ok; frame, ok = stream.Next() {
		if frame.Kind == runstream.KindData {
			joined.Write(frame.Data)
		}
	}
	reader, err := ipc.NewReader(&joined)
	if err != nil {
		return "", 0, err
	}
	defer reader.Release()
	for reader.Next() {
		for _, column := range reader.RecordBatch().Columns() {
			// ClickHouse lets a string hold any bytes.
			err := array.ValidateFull(array.MakeFromData(withNullBuffers(column.Data())))
			if err != nil && !strings.Contains(err.Error(), "not valid utf8") {
				return "", 0, err
			}
		}
		rows += reader.RecordBatch().NumRows()
	}
	typeName, _ = reader.Schema().Field(0).Metadata.GetValue(engine.TypeKey)
	return typeName, rows, reader.Err()
}

// withNullBuffers gives arrays of the null type the empty buffer that arrow-go's
// validation demands and its IPC reader leaves out.
func withNullBuffers(data arrow.ArrayData) arrow.ArrayData {
	if data.DataType().ID() == arrow.NULL {
		return array.NewNull(data.Len()).Data()
	}
	if len(data.Children()) == 0 {
		return data
	}
	var children []arrow.ArrayData
	for _, child := range data.Children() {
		children = append(children, withNullBuffers(child))
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func selectAllOf[T any](db *sql.DB, query string) (values []T, err error) {
	for v, err := range driver.Select[T](context.Background(), db, query) {
		if err != nil {
			return values, err
		}
		values = append(values, v)
	}
	return values, nil
}
