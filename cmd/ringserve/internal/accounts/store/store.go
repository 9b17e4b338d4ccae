// Package store keeps users and their sessions, in SQLite or in MySQL. It holds only
// hashes, and leaves making them to its callers.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	poolSize     = 4
	maxWriters   = 2 // The other connections are left for reads while these wait for a lock.
	readTimeout  = 2 * time.Second
	writeTimeout = 5 * time.Second
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = errors.New("the database is unavailable")

// A Store is safe for concurrent use.
type Store struct {
	source   Source
	db       *sql.DB // Nil in a Store from Unavailable.
	migrated atomic.Bool
	writers  chan struct{}

	// Reads and writes have separate breakers, since a database that is full, locked or read-only can
	// still be read.
	reads, writes breaker
}

// Unavailable returns a Store whose every query fails with ErrUnavailable. It needs no Connect or Close.
func Unavailable() *Store { return &Store{} }

// Open does not connect yet. The log is told when the database fails and recovers, and must not block.
func Open(source Source, log *slog.Logger) (*Store, error) {
	s := &Store{
		source: source, writers: make(chan struct{}, maxWriters),
		reads: breaker{
			log: log, failMessage: "the accounts database fails, so those who need it get 503", recoverMessage: "the accounts database works again",
		},
		writes: breaker{
			log: log, failMessage: "cannot write the accounts database, so signing in and out gets 503", recoverMessage: "the accounts database can be written again",
		},
	}
	if source.File != "" {
		s.db = sql.OpenDB(sqliteFile(source.File))
	} else {
		connector, err := source.mysqlConnector()
		if err != nil {
			return nil, fmt.Errorf("--accounts: cannot use %v: %w", source, err)
		}
		s.db = sql.OpenDB(connector)
		s.db.SetConnMaxLifetime(3 * time.Minute) // Firewalls usually forget an idle connection later than this.
	}
	s.db.SetMaxOpenConns(poolSize)
	s.db.SetMaxIdleConns(poolSize)
	return s, nil
}

// Close ends the connections.
func (s *Store) Close() { _ = s.db.Close() }

// Connect brings the schema up to date. If that fails, later calls try again. The error is temporary
// if the database may only be down.
func (s *Store) Connect() (temporary bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	remedy := "check that it is running, and its address"
	err = s.migrate(ctx)
	switch {
	case err == nil:
		return false, nil
	case errors.Is(err, errNewer):
		remedy = "upgrade ringserve"
	case s.source.File != "":
		remedy = "check that the file is whole, and that no other program holds it"
	case denied(err):
		remedy = deniedRemedy
	default:
		temporary = true
	}
	return temporary, fmt.Errorf("--accounts: cannot use %v: %w; %s", s.source, err, remedy)
}

// do runs work under a breaker and a timeout. Any error from work counts as a failure of the database.
func (s *Store) do(b *breaker, timeout time.Duration, work func(context.Context) error) error {
	if s.db == nil {
		return ErrUnavailable
	}
	if err := b.allow(timeout); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	err := s.migrate(ctx)
	if err == nil {
		err = work(ctx)
	}
	return b.record(err)
}

// column runs a query for one column of text.
func (s *Store) column(query string, args ...any) (values []string, err error) {
	err = s.do(&s.reads, readTimeout, func(ctx context.Context) (err error) {
		values, err = scanColumn(s.db.QueryContext(ctx, query, args...))
		return err
	})
	return values, err
}

// scanColumn takes the results of a query for one column of text, and closes the rows.
func scanColumn(rows *sql.Rows, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// value returns "" if there is no row.
func (s *Store) value(query string, args ...any) (string, error) {
	values, err := s.column(query, args...)
	if err != nil || len(values) == 0 {
		return "", err
	}
	return values[0], nil
}

type statement struct {
	query string
	args  []any
}

func stmt(query string, args ...any) statement { return statement{query, args} }

// change runs statements in one transaction, and returns ifNone if the first changes no row.
func (s *Store) change(ifNone error, first statement, rest ...statement) error {
	err := s.do(&s.writes, writeTimeout, func(ctx context.Context) error {
		select {
		case s.writers <- struct{}{}:
			defer func() { <-s.writers }()
		case <-ctx.Done():
			return ctx.Err()
		}
		err := s.transact(ctx, first, rest)
		if deadlocked(err) {
			err = s.transact(ctx, first, rest)
		}
		return err
	})
	if errors.Is(err, errUnchanged) {
		return ifNone
	}
	return err
}

func (s *Store) transact(ctx context.Context, first statement, rest []statement) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it does nothing.
	result, err := tx.ExecContext(ctx, first.query, first.args...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err != nil {
		return err
	}
	if changed == 0 {
		return errUnchanged
	}
	for _, next := range rest {
		if _, err := tx.ExecContext(ctx, next.query, next.args...); err != nil {
			return err
		}
	}
	return tx.Commit()
}
