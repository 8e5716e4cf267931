package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/builtins/state/internal/table"
)

// Begin implements [state.Store]. The transaction is a [state.RemoteTx] and a [state.Sizer].
func (s *Store) Begin(ctx context.Context, scope state.Scope) (state.Tx, error) {
	scopeID := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(scope.Project), scope.Project, scope.Extension))
	leaveQueue, err := s.scopeQueues.LockKey(ctx, string(scopeID[:]))
	if err != nil {
		return nil, err
	}
	conn, rows, err := s.acquireAndQuery(ctx,
		// A stricter isolation level would take its snapshot before the lock is granted, and so read outdated values.
		newStatement("BEGIN ISOLATION LEVEL READ COMMITTED"),
		newStatement("SELECT pg_advisory_xact_lock($1::bigint)", scopeID[:8]),
		newStatement(`SELECT version, key_count, last_sequence, size
			FROM (SELECT max(version) AS version FROM starhost_schema) AS latest LEFT JOIN starhost_scopes ON id = $1`, scopeID[:]))
	if err != nil {
		leaveQueue()
		return nil, err
	}
	t := &scopeTable{store: s, conn: conn, ctx: context.Background(), scope: scope, scopeID: scopeID[:], leaveQueue: leaveQueue}
	if err := checkSchemaVersion(rows[0].getBigint(0)); err != nil {
		t.ReleaseLock()
		return nil, s.wrapError(ctx, err)
	}
	stats := table.Stats{KeyCount: rows[0].getBigint(1), LastSequence: rows[0].getBigint(2), Size: int64(rows[0].getBigint(3))}
	t.isEmpty = stats.KeyCount == 0
	return remoteTx{table.NewTx(t, stats), t}, nil
}

type remoteTx struct {
	*table.Tx
	scopeTable *scopeTable
}

// SetContext implements [state.RemoteTx].
func (t remoteTx) SetContext(ctx context.Context) { t.scopeTable.ctx = ctx }

// A scopeTable is the rows of one scope, in a database transaction that holds the scope's advisory lock.
type scopeTable struct {
	store      *Store
	conn       *connection
	ctx        context.Context
	scope      state.Scope
	scopeID    []byte
	leaveQueue func()
	isEmpty    bool
	// readEntries holds, without their values, the entries that were read. A write after a read needs no round trip.
	readEntries map[string]table.Entry
}

func hashKey(key string) []byte {
	sum := sha256.Sum256([]byte(key))
	return sum[:]
}

// selectEntries returns the entries that match condition, in which $1 is the scope's id. valueColumn is value or NULL.
func (t *scopeTable) selectEntries(valueColumn, condition string, parameters ...[]byte) ([]table.Entry, error) {
	if t.isEmpty {
		return nil, nil
	}
	sql := "SELECT key, sequence, length(key)::bigint + length(value), " + valueColumn + " FROM starhost_entries WHERE scope_id = $1" + condition
	rows, err := runBatch(t.ctx, t.conn.Value(), newStatement(sql, append([][]byte{t.scopeID}, parameters...)...))
	if err != nil {
		return nil, t.store.wrapError(t.ctx, err)
	}
	if t.readEntries == nil {
		t.readEntries = map[string]table.Entry{}
	}
	entries := make([]table.Entry, len(rows))
	for i, row := range rows {
		entries[i] = table.Entry{Key: string(row[0]), Sequence: row.getBigint(1), Size: int64(row.getBigint(2))}
		t.readEntries[entries[i].Key] = entries[i]
		entries[i].Value = row[3]
	}
	return entries, nil
}

func (t *scopeTable) selectEntry(valueColumn, key string) (table.Entry, error) {
	entries, err := t.selectEntries(valueColumn, " AND key_hash = $2", hashKey(key))
	if len(entries) == 0 {
		return table.Entry{}, err
	}
	return entries[0], nil
}

func (t *scopeTable) GetEntry(key string) (table.Entry, error) { return t.selectEntry("value", key) }

func (t *scopeTable) StatEntry(key string) (table.Entry, error) {
	if e, ok := t.readEntries[key]; ok {
		return e, nil
	}
	return t.selectEntry("NULL", key)
}

func (t *scopeTable) ListEntries() ([]table.Entry, error) { return t.selectEntries("NULL", "") }

func (t *scopeTable) ApplyChanges(changes map[string]table.Entry, newStats table.Stats) error {
	var batch []statement
	for key, e := range changes {
		if !e.IsPresent() {
			batch = append(batch, newStatement("DELETE FROM starhost_entries WHERE scope_id = $1 AND key_hash = $2", t.scopeID, hashKey(key)))
			continue
		}
		batch = append(batch, newStatement(`INSERT INTO starhost_entries VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (scope_id, key_hash) DO UPDATE SET sequence = excluded.sequence, value = excluded.value`,
			t.scopeID, hashKey(key), []byte(key), encodeBigint(e.Sequence), e.Value))
	}
	updateScope := newStatement(`INSERT INTO starhost_scopes VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET key_count = excluded.key_count, last_sequence = excluded.last_sequence, size = excluded.size`,
		t.scopeID, []byte(t.scope.Project), []byte(t.scope.Extension), encodeBigint(newStats.KeyCount), encodeBigint(newStats.LastSequence), encodeBigint(newStats.Size))
	if newStats.KeyCount == 0 {
		updateScope = newStatement("DELETE FROM starhost_scopes WHERE id = $1", t.scopeID)
	}
	_, err := runBatch(t.ctx, t.conn.Value(), append(batch, updateScope, newStatement("COMMIT"))...)
	if err == nil {
		return nil
	}
	if t.conn.Value().IsClosed() {
		err = fmt.Errorf("the connection was lost during the commit, so the write may or may not be stored: %w", err)
	}
	return t.store.wrapError(t.ctx, err)
}

// ReleaseLock rolls back in the background, so that it never blocks. The scope's next transaction waits in the queue.
func (t *scopeTable) ReleaseLock() {
	const txStatusIdle = 'I'
	if conn := t.conn.Value(); !conn.IsClosed() && conn.TxStatus() == txStatusIdle {
		t.conn.Release()
		t.leaveQueue()
		return
	}
	go func() {
		defer t.leaveQueue()
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		if t.conn.Value().Exec(ctx, "ROLLBACK").Close() == nil {
			t.conn.Release()
		} else {
			t.conn.Destroy()
		}
	}()
}
