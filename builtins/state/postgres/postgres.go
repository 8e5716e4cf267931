// Package postgres implements a [state.Store] in a PostgreSQL database, which any number of hosts can share.
//
// The store creates its own tables, whose names start with starhost_, in the first schema of the search_path.
// Each state transaction is one database transaction that holds an advisory lock on its scope.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"github.com/starhost-dev/starhost/builtins/internal/keylock"
	"github.com/starhost-dev/starhost/builtins/state"
)

const (
	poolSizeParameter     = "pool_max_conns"
	defaultPoolSize       = 16
	defaultConnectTimeout = 10 * time.Second
	// cleanupTimeout limits a rollback and the closing of a connection, which no caller waits for.
	cleanupTimeout = 2 * time.Second
	// listTimeout limits [Store.Extensions], which has no context.
	listTimeout = 30 * time.Second
)

// A Store is a [state.Store] and a [state.Lister] with a pool of connections. It is safe for concurrent use.
type Store struct {
	url    string
	config *pgconn.Config
	pool   *puddle.Pool[*pgconn.PgConn]
	// scopeQueues lets only one goroutine per scope wait in the database, so that a busy scope cannot exhaust the pool.
	scopeQueues keylock.Set
}

// A connection is acquired from the pool.
type connection = puddle.Resource[*pgconn.PgConn]

// Open returns a store for the database at url, such as postgres://user:password@host/database. It does not connect
// until the first transaction. The URL has the syntax and the defaults of libpq, plus the parameter pool_max_conns,
// which is 16 by default. No error contains the password. The caller must call [Store.Close].
func Open(url string) (*Store, error) {
	if err := validateURL(url); err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("invalid PostgreSQL URL: %w", err)
	}
	poolSize := int64(defaultPoolSize)
	if value, ok := config.RuntimeParams[poolSizeParameter]; ok {
		delete(config.RuntimeParams, poolSizeParameter)
		if poolSize, err = strconv.ParseInt(value, 10, 32); err != nil || poolSize < 1 {
			return nil, fmt.Errorf("invalid PostgreSQL URL: %s: got %q, expected a positive integer", poolSizeParameter, value)
		}
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = defaultConnectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "starhost"
	}
	store := &Store{url: url, config: config}
	store.pool, err = puddle.NewPool(&puddle.Config[*pgconn.PgConn]{Constructor: store.openConnection, Destructor: closeConnection, MaxSize: int32(poolSize)})
	return store, err
}

// validateURL rejects a URL whose password has an unescaped delimiter. The parser would take a part of that
// password for the host or the database name, which errors show.
func validateURL(url string) error {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return errors.New("invalid PostgreSQL URL: expected postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	if userInfo, _, ok := strings.CutLast(rest, "@"); ok && strings.ContainsAny(userInfo, "@/?") {
		return errors.New("invalid PostgreSQL URL: a password or a parameter contains @, / or ?; write them as %40, %2F and %3F")
	}
	return nil
}

// Secrets implements [state.SecretHolder]. It returns the password and a URL that contains it.
func (s *Store) Secrets() map[string]string {
	if s.config.Password == "" {
		return nil
	}
	return map[string]string{"PGPASSWORD": s.config.Password, "STARHOST_STORE": s.url}
}

// String returns the name and the address of the database, without credentials.
func (s *Store) String() string {
	return fmt.Sprintf("the PostgreSQL database %q at %s:%d", s.config.Database, s.config.Host, s.config.Port)
}

// Close waits for the open transactions to end, and closes the connections.
func (s *Store) Close() error {
	s.pool.Close()
	return nil
}

// configureSession makes a commit durable even on a server whose default is asynchronous commits. It also makes the
// server release a lock within 30 seconds after the machine of its holder becomes unreachable.
const configureSession = `
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
	SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`

func (s *Store) openConnection(ctx context.Context) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, err
	}
	if err = conn.Exec(ctx, configureSession).Close(); err == nil {
		err = ensureSchema(ctx, conn)
	}
	if err != nil {
		closeConnection(conn)
		return nil, err
	}
	return conn, nil
}

func closeConnection(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed even after an error
	select {
	case <-conn.CleanupDone():
	case <-ctx.Done():
	}
}

// acquireAndQuery runs batch on a pooled connection, which the caller must release. If the connection turns out to
// be closed, as after a restart of the server, it retries once on a new one. So batch must not write.
func (s *Store) acquireAndQuery(ctx context.Context, batch ...statement) (*connection, []row, error) {
	for isRetry := false; ; isRetry = true {
		conn, err := s.pool.Acquire(ctx)
		if err != nil {
			return nil, nil, s.wrapError(ctx, err)
		}
		rows, err := runBatch(ctx, conn.Value(), batch...)
		if err == nil {
			return conn, rows, nil
		}
		isConnectionLost := conn.Value().IsClosed() && ctx.Err() == nil
		conn.Destroy()
		if isRetry || !isConnectionLost {
			return nil, nil, s.wrapError(ctx, err)
		}
		s.pool.Reset()
	}
}

// wrapError returns ctx.Err() if ctx is done, and otherwise err with the name of the database.
func (s *Store) wrapError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) { // the connect timeout must not be taken for the caller's deadline
		err = fmt.Errorf("no connection within the %v timeout", s.config.ConnectTimeout)
	}
	return fmt.Errorf("PostgreSQL database %q on %s: %w", s.config.Database, s.config.Host, err)
}

// Extensions implements [state.Lister].
func (s *Store) Extensions(project string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	conn, rows, err := s.acquireAndQuery(ctx, newStatement("SELECT extension FROM starhost_scopes WHERE project = $1 ORDER BY extension", []byte(project)))
	if err != nil {
		return nil, err
	}
	conn.Release()
	var names []string
	for _, row := range rows {
		names = append(names, string(row[0]))
	}
	return names, nil
}

var (
	_ state.Store        = (*Store)(nil)
	_ state.Lister       = (*Store)(nil)
	_ state.SecretHolder = (*Store)(nil)
)
