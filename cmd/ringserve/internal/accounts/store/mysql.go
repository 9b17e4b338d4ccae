package store

import (
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"errors"
	"net"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"
)

func (s Source) mysqlConnector() (driver.Connector, error) {
	config := mysql.NewConfig()
	config.User, config.DBName = s.url.User.Username(), s.url.Path[1:]
	config.Passwd, _ = s.url.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(s.host, strconv.Itoa(int(s.port)))
	if s.socket != "" {
		config.Net, config.Addr = "unix", s.socket
	}
	if s.tls {
		roots, err := x509.SystemCertPool() // They are read now, because the sandbox will forbid it.
		if err != nil {
			return nil, err
		}
		config.TLS = &tls.Config{ServerName: s.host, RootCAs: roots}
	}
	// The C library's resolver would need more than the sandbox allows.
	config.DialFunc = (&net.Dialer{Resolver: &net.Resolver{PreferGo: true}}).DialContext
	// With other values, which a server may have as its defaults, a connection would stay in
	// one transaction, and go on reading users who have been removed.
	config.Params = map[string]string{"autocommit": "1", "completion_type": "'NO_CHAIN'"}
	// A commit ignores its context, so it needs these timeouts.
	config.ReadTimeout, config.WriteTimeout = writeTimeout, writeTimeout
	config.InterpolateParams, config.ClientFoundRows, config.Logger = true, true, &mysql.NopLogger{}
	return mysql.NewConnector(config)
}

const deniedRemedy = "check the password, that the database exists, and the user's rights in it"

// denied reports a wrong password, a missing privilege or a missing database. Retrying does not fix
// those.
func denied(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]uint16{1044, 1045, 1049, 1142, 1698}, refusal.Number)
}

// deadlocked reports that MySQL rolled a transaction back to break a deadlock, so it can be run again.
func deadlocked(err error) bool { return errors.Is(err, &mysql.MySQLError{Number: 1213}) }
