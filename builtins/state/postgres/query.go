package postgres

import (
	"context"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgconn"
)

// A statement is SQL with its parameters. Every parameter and every result column is a bytea or a bigint, in binary format.
type statement struct {
	sql        string
	parameters [][]byte
}

func newStatement(sql string, parameters ...[]byte) statement { return statement{sql, parameters} }

// A row holds the columns of one result row. A NULL is nil.
type row [][]byte

func encodeBigint[N int64 | uint64](n N) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// getBigint returns the column at index, or 0 for NULL.
func (r row) getBigint(index int) uint64 {
	if r[index] == nil {
		return 0
	}
	return binary.BigEndian.Uint64(r[index])
}

// runBatch runs statements in one round trip, and returns the rows of the last one. It stops at the first error.
func runBatch(ctx context.Context, conn *pgconn.PgConn, statements ...statement) ([]row, error) {
	binaryFormat := []int16{1}
	var batch pgconn.Batch
	for _, s := range statements {
		for i, parameter := range s.parameters {
			if parameter == nil {
				s.parameters[i] = []byte{} // nil would be sent as NULL
			}
		}
		batch.ExecParams(s.sql, s.parameters, nil, binaryFormat, binaryFormat)
	}
	results, err := conn.ExecBatch(ctx, &batch).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	var rows []row
	for _, columns := range results[len(results)-1].Rows {
		rows = append(rows, columns)
	}
	return rows, nil
}
