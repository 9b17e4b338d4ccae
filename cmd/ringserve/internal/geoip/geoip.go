// Package geoip finds an address's country in a MaxMind-format database.
package geoip

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/oschwald/maxminddb-golang/v2"
)

// MaxSize bounds the database file. It is several times the size of a city database.
const MaxSize = 512 << 20

// maxProbed is how many networks New reads in search of a country.
const maxProbed = 10_000

// A Database is in memory, since a mapping could make a loop wait for the disk.
type Database struct {
	reader    *maxminddb.Reader
	countries sync.Map // By the offset of a record, so that each is decoded once.
}

// New refuses a database without countries, such as one of network owners, since no client would match.
func New(content []byte) (*Database, error) {
	reader, err := maxminddb.OpenBytes(content)
	if err != nil {
		return nil, err
	}
	d := &Database{reader: reader}
	tried := 0
	for result := range reader.Networks() {
		if country(result) != "" {
			return d, nil
		}
		tried++
		if tried == maxProbed {
			break
		}
	}
	return nil, fmt.Errorf("this %q database names no countries", reader.Metadata.DatabaseType)
}

// HasIPv6 reports whether the database can hold IPv6 addresses.
func (d *Database) HasIPv6() bool { return d.reader.Metadata.IPVersion == 6 }

// Country returns an ISO 3166 code in upper case, or "" if the address has none.
func (d *Database) Country(address netip.Addr) string {
	result := d.reader.Lookup(address)
	if !result.Found() {
		return ""
	}
	code, known := d.countries.Load(result.Offset())
	if !known {
		code = country(result)
		d.countries.Store(result.Offset(), code)
	}
	return code.(string)
}

// country knows the layouts of MaxMind and DB-IP, and the flat ones of IPinfo and others.
func country(result maxminddb.Result) string {
	for _, path := range [][]any{{"country", "iso_code"}, {"registered_country", "iso_code"}, {"country_code"}, {"country"}} {
		var code string
		if result.DecodePath(&code, path...) == nil && len(code) == 2 {
			return strings.ToUpper(code)
		}
	}
	return ""
}
