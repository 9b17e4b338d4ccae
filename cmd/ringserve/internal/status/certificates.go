package status

import (
	"strings"
	"time"
	"unicode"
)

// A Certificate is that of one --acme domain.
type Certificate struct {
	Domain    string     `json:"domain"`
	Expires   *time.Time `json:"expires"`    // Null before the first certificate.
	DaysLeft  float64    `json:"days_left"`  // Zero before the first certificate, and negative once it has expired.
	NextOrder time.Time  `json:"next_order"` // When it is to be renewed, or tried again.
	Problem   string     `json:"problem"`    // Why the last order failed, or what is wrong with the storage.
}

func (b *builder) addCertificates(certificates []Certificate) {
	for _, c := range certificates {
		if c.Expires != nil {
			c.DaysLeft = c.Expires.Sub(b.Time).Hours() / 24
		}
		if c.NextOrder.Before(b.Time) {
			c.NextOrder = b.Time
		}
		c.NextOrder = c.NextOrder.UTC().Truncate(time.Second)
		// The problem holds the authority's text, and is printed to terminals.
		c.Problem = strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, c.Problem)
		b.Certificates = append(b.Certificates, c)
	}
}
