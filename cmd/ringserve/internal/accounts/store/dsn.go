package store

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A DSN is the value of --accounts.
type DSN string

// String leaves out the password.
func (d DSN) String() string {
	source, err := d.Parse()
	switch {
	case err != nil:
		return "(not valid)"
	case source.File != "":
		return string(d)
	}
	return source.url.Redacted()
}

// A Source is where a database is. One of File, socket and host is set.
type Source struct {
	File string // SQLite's, absolute.

	url          *url.URL
	socket, host string
	port         uint16
	tls          bool
}

// The errors never quote the DSN: where it is malformed, its password could be anywhere in it.
var (
	errMalformed = errors.New("--accounts: give a SQLite file, or mysql://USER:PASSWORD@HOST:PORT/DATABASE with any of @/?#% in the password percent-encoded")
	errOption    = errors.New("--accounts: after the database, write either ?tls=true, or ?socket=/PATH and no host")

	notAFile = regexp.MustCompile(`://|@(tcp|unix)\(|(^|/)(mysql|mariadb):|:.*@`)
)

// Parse touches neither the disk nor the network.
func (d DSN) Parse() (Source, error) {
	if !notAFile.MatchString(string(d)) {
		file, err := filepath.Abs(string(d))
		return Source{File: file}, err
	}
	u, err := url.Parse(string(d))
	if err != nil || u.Scheme != "mysql" || u.User.Username() == "" || u.Fragment != "" || len(u.Path) < 2 || strings.ContainsAny(u.Path[1:], "/@") {
		return Source{}, errMalformed
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "3306"), 10, 16)
	if err != nil {
		return Source{}, errMalformed
	}
	options, err := url.ParseQuery(u.RawQuery)
	s := Source{url: u, host: u.Hostname(), port: uint16(port), socket: options.Get("socket"), tls: options.Get("tls") == "true"}
	switch {
	case err != nil || len(options) > 1:
	case s.host != "" && (len(options) == 0 || s.tls):
		return s, nil
	case filepath.IsAbs(s.socket) && (u.Host == "" || u.Host == "localhost"):
		s.host = ""
		return s, nil
	}
	return Source{}, errOption
}

func (s Source) String() string {
	if s.File != "" {
		return s.File
	}
	return s.url.Redacted()
}

// NeedsFiles is false only for a server that is named by its IP address.
func (s Source) NeedsFiles() bool { return net.ParseIP(s.host) == nil }
