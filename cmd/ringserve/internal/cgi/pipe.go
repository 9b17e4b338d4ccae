package cgi

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A pipe reads a program's output. It ends with the program, even if a process that has
// left the group keeps the other end open.
type pipe struct {
	file *os.File
	rest io.Reader // What the pipe held when the program had ended.
}

func newPipe() (_ *pipe, writeEnd *os.File, err error) {
	readEnd, writeEnd, err := os.Pipe()
	return &pipe{file: readEnd}, writeEnd, err
}

// finish records that the program has ended. Any goroutine may call it.
func (p *pipe) finish() { _ = p.file.SetReadDeadline(time.Now()) }

func (p *pipe) Read(b []byte) (int, error) {
	if p.rest == nil {
		n, err := p.file.Read(b)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		_ = p.file.SetReadDeadline(time.Time{})
		p.rest = io.LimitReader(p.file, int64(p.unreadBytes()))
	}
	return p.rest.Read(b)
}

func (p *pipe) unreadBytes() int {
	var n uint32
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	}
	return int(n)
}

func (p *pipe) Close() error { return p.file.Close() }
