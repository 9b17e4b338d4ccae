// Package muxtest is a protocol for tests. It runs many transfers on one connection, and
// reads while it writes. It uses only the exported API of conn.
//
// A client sends lines: "get ID NAME", "cancel ID" and "ping ID". The server sends frames,
// each of which has a Kind of one byte, an ID and a length of two bytes each, and its data.
package muxtest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/ringserve/ringserve/conn"
)

// A Kind says what a frame is. Each ID gets any number of Data frames, and then one of another Kind.
type Kind byte

const (
	Data Kind = iota
	End
	Failed // Its data is the error's text.
	Cancelled
	Pong
)

const (
	headerSize = 5
	maxData    = 16 << 10

	// maxCommands is how many commands a connection may send. It bounds the
	// transfers, and the replies that are written while the output is full.
	maxCommands = 1000
)

// A Handler may serve several loops.
type Handler struct {
	Root *conn.Root

	// ReadWhileFull counts the commands that were handled while their connection's output was full.
	ReadWhileFull atomic.Int64
}

type session struct {
	conn     *conn.Conn
	streams  []*stream // In the order of their turns.
	commands int
}

type stream struct {
	*conn.Transfer
	id      uint16
	started bool
}

func (h *Handler) Serve(c *conn.Conn) {
	if c.State == nil {
		c.State = &session{conn: c}
		c.SetDuplex()
	}
	s := c.State.(*session)
	for {
		line, _, whole := bytes.Cut(c.Input(), []byte("\n"))
		if !whole {
			break
		}
		if c.Full() {
			h.ReadWhileFull.Add(1)
		}
		s.runCommand(h.Root, string(line))
		c.Consume(len(line) + 1)
	}
	s.sendData()
	if len(s.streams) == 0 && (c.InputEnded() || c.Draining()) {
		c.Close()
	}
}

// Closed leaves the transfers to conn, which closes them.
func (*Handler) Closed(*conn.Conn) {}

func (s *session) runCommand(root *conn.Root, line string) {
	var verb, name string
	var id uint16
	_, _ = fmt.Sscan(line, &verb, &id, &name)
	s.commands++
	switch {
	case s.commands > maxCommands:
		s.conn.Abort()
	case verb == "get":
		s.streams = append(s.streams, &stream{Transfer: s.conn.OpenTransfer(root, []byte(name)), id: id})
	case verb == "ping":
		s.write(Pong, id, nil)
	case verb == "cancel":
		if i := slices.IndexFunc(s.streams, func(st *stream) bool { return st.id == id }); i >= 0 {
			s.streams[i].Close()
			s.streams = slices.Delete(s.streams, i, i+1)
			s.write(Cancelled, id, nil)
		}
	default:
		s.conn.Close()
	}
}

// sendData gives each stream a frame in turn, until the output is full or all must wait.
func (s *session) sendData() {
	for waiting := 0; waiting < len(s.streams) && !s.conn.Full(); {
		st := s.streams[0]
		s.streams = s.streams[1:]
		switch err := s.sendFrame(st); {
		case err == nil:
			s.streams, waiting = append(s.streams, st), 0
		case errors.Is(err, conn.ErrPending):
			s.streams, waiting = append(s.streams, st), waiting+1
		case errors.Is(err, io.EOF):
			s.write(End, st.id, nil)
			st.Close()
		default:
			s.write(Failed, st.id, []byte(err.Error()))
			st.Close()
		}
	}
}

func (s *session) sendFrame(st *stream) error {
	if !st.started {
		file, err := st.File()
		if err == nil {
			err = st.Start(0, file.Size())
		}
		if err != nil {
			return err
		}
		st.started = true
	}
	data, err := st.Next(maxData)
	if err == nil {
		s.write(Data, st.id, data)
		st.Advance(len(data))
	}
	return err
}

func (s *session) write(kind Kind, id uint16, data []byte) {
	header := [headerSize]byte{byte(kind)}
	binary.BigEndian.PutUint16(header[1:], id)
	binary.BigEndian.PutUint16(header[3:], uint16(len(data)))
	_, _ = s.conn.Write(header[:])
	_, _ = s.conn.Write(data)
}
