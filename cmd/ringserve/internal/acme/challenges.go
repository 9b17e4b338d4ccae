package acme

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"
)

// A challenge is what the authority is about to ask for. There is one at a time, because each order has
// one domain, and orders are made in turn.
type challenge struct {
	// These are for HTTP-01.
	path   string
	answer []byte

	// These are for TLS-ALPN-01.
	domain string
	config *tls.Config
}

func (m *Manager) present(request challengeRequest) (none, error) {
	switch {
	case !slices.Contains(m.settings.Domains, request.Domain):
		return none{}, errors.New("the configuration does not name it")
	case request.Type == acme.ChallengeTypeHTTP01:
		m.challenge.Store(&challenge{path: "/.well-known/acme-challenge/" + request.Token, answer: []byte(request.KeyAuthorization)})
		return none{}, nil
	}
	certificate, err := acmez.TLSALPN01ChallengeCert(acme.Challenge{
		Identifier: acme.Identifier{Type: "dns", Value: request.Domain}, KeyAuthorization: request.KeyAuthorization,
	})
	if err != nil {
		return none{}, err
	}
	m.challenge.Store(&challenge{domain: request.Domain, config: &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{*certificate},
		NextProtos: []string{acmez.ACMETLS1Protocol}, SessionTicketsDisabled: true,
	}})
	return none{}, nil
}

func (m *Manager) withdraw(none) (none, error) {
	m.challenge.Store(nil)
	return none{}, nil
}

// AnswerHTTP returns the body for the path of an HTTP-01 challenge that is under way, or else nil. It
// does not block or allocate.
func (m *Manager) AnswerHTTP(path []byte) []byte {
	if c := m.challenge.Load(); c != nil && c.path == string(path) {
		return c.answer
	}
	return nil
}

// AnswerTLS is a tls.Config's GetConfigForClient. It returns nil unless the handshake is a TLS-ALPN-01
// challenge that is under way (RFC 8737).
func (m *Manager) AnswerTLS(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if c := m.challenge.Load(); c != nil && c.domain == serverName(hello) && slices.Equal(hello.SupportedProtos, []string{acmez.ACMETLS1Protocol}) {
		return c.config, nil
	}
	return nil, nil
}

func serverName(hello *tls.ClientHelloInfo) string { return strings.ToLower(hello.ServerName) }
