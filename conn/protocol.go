package conn

import (
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/transfer"
)

// protocolView is a Conn as a connapi.Conn.
type protocolView Conn

func (p *protocolView) Admit() error {
	err := p.seat.Admit()
	if err == nil {
		p.unadmittedLink.Leave()
	}
	return err
}

func (p *protocolView) Seat() *fair.Seat { return &p.seat }

func (p *protocolView) Opening() *files.Opening { return &p.opening }

func (p *protocolView) Send(t *transfer.Transfer) { p.out.addBody(t) }

func (p *protocolView) ExpectInput() { p.out.expectsInput = true }

func (p *protocolView) ReadNow(buf []byte) int {
	if in := &p.in; p.tls != nil || in.inFlight || in.ended || len(in.unread) > 0 || len(buf) == 0 {
		return 0
	}
	n := p.loop.Engine.RecvNow(p.socket, buf)
	if n > 0 {
		p.clock.lastProgress = p.loop.Now
	}
	return n
}

func (p *protocolView) PauseInput() { p.in.paused = true }

func (p *protocolView) NegotiatedProtocol() string {
	if !p.tls.established() {
		return ""
	}
	return p.tls.session.State().NegotiatedProtocol
}
