package sim_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/ringserve/ringserve/internal/aio/sim"
)

// serverTLS has an Ed25519 key, whose signatures all have one length. The keys of a session
// are random, but the sizes of its records are not, so a seed with TLS replays exactly.
var serverTLS = sync.OnceValue(func() *tls.Config {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}, NextProtos: []string{"h2"}}
})

// A peer is a sim.Client that speaks TLS if its run does. None of its methods waits.
type peer struct {
	*sim.Client
	run     *run
	session *tls.Conn // Nil on a plain connection.
	wire    clientWire
	plain   bytes.Buffer // What the last Read has decrypted.

	established bool
	early       []byte // What was written before the handshake ended.
	closeWanted bool
}

func address(client int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(client >> 8), byte(client)}), 1024)
}

func (r *run) dial(from netip.AddrPort, window int) *peer {
	p := &peer{Client: r.Dial(from, window), run: r}
	if !r.useTLS {
		return p
	}
	p.wire = clientWire{peer: p, resume: make(chan struct{}), paused: make(chan error, 1)}
	p.session = tls.Client(&p.wire, &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // The server is in the same process.
		NextProtos:         r.protocols,
		CurvePreferences:   []tls.CurveID{tls.X25519},
		MaxVersion:         pick[uint16](r, tls.VersionTLS13, tls.VersionTLS13, tls.VersionTLS12),
	})
	r.handshakes = append(r.handshakes, p.wire.resume)
	go func() { p.wire.paused <- p.session.Handshake() }()
	<-p.wire.paused
	return p
}

// brokenByFault includes a handshake that a fault may have ended.
func (p *peer) brokenByFault() bool {
	return p.Broken || p.session != nil && p.run.Faults.NoFiles > 0 && !p.wire.gotData
}

func (p *peer) Write(data []byte) {
	switch {
	case p.session == nil:
		p.Client.Write(data)
	case p.established:
		_, _ = p.session.Write(data)
	default:
		p.early = append(p.early, data...)
	}
}

func (p *peer) CloseWrite() {
	switch {
	case p.session == nil:
		p.Client.CloseWrite()
	case p.established:
		_ = p.session.CloseWrite()
		p.Client.CloseWrite()
	default:
		p.closeWanted = true
	}
}

// Read takes ciphertext in steps of most bytes, until it has some plain text or there is no more.
func (p *peer) Read(most int) ([]byte, error) {
	for {
		data, err := p.Client.Read(most)
		if p.session == nil || len(data) == 0 {
			return data, err
		}
		p.wire.in = data
		if !p.established {
			p.continueHandshake()
		}
		if !p.established {
			continue
		}
		p.plain.Reset()
		_, err = p.plain.ReadFrom(p.session)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			p.run.Fail("a client cannot decrypt: %v", err)
			return nil, err
		}
		if p.plain.Len() > 0 {
			p.wire.gotData = true
			return p.plain.Bytes(), nil
		}
	}
}

func (p *peer) continueHandshake() {
	p.wire.resume <- struct{}{}
	switch err := <-p.wire.paused; {
	case err == nil:
		p.established = true
		if len(p.early) > 0 {
			p.Write(p.early)
		}
		if p.closeWanted {
			p.CloseWrite()
		}
	case !errors.Is(err, errNeedsInput):
		p.run.Fail("a client's handshake failed: %v", err)
		p.Reset()
	}
}

var errNeedsInput = errors.New("the handshake needs more input")

// A clientWire is the net.Conn beneath a peer's session. The handshake has a goroutine,
// which runs only while the simulation waits for it.
type clientWire struct {
	net.Conn // Nil: crypto/tls calls only the methods below.
	peer     *peer
	in       []byte
	gotData  bool
	resume   chan struct{}
	paused   chan error
}

func (w *clientWire) Read(buf []byte) (int, error) {
	for len(w.in) == 0 {
		if w.peer.established {
			return 0, os.ErrDeadlineExceeded // crypto/tls can go on after a timeout.
		}
		w.paused <- errNeedsInput
		if _, open := <-w.resume; !open {
			return 0, net.ErrClosed
		}
	}
	n := copy(buf, w.in)
	w.in = w.in[n:]
	return n, nil
}

func (w *clientWire) Write(data []byte) (int, error) {
	w.peer.Client.Write(data)
	return len(data), nil
}

func (*clientWire) SetWriteDeadline(time.Time) error { return nil }
