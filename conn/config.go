package conn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/engines"
	"github.com/ringserve/ringserve/internal/loop"
)

// An Engine is a way of doing I/O. Every engine gives the same answers.
type Engine string

const (
	Auto  Engine = engines.Auto  // Auto picks the best engine that works on this machine.
	Uring Engine = engines.Uring // Uring is the io_uring proactor. Start fails if it is unavailable.
	Epoll Engine = engines.Epoll // Epoll is the reactor. It never calls io_uring.
)

// Config sets a server's limits. A zero field means its default.
type Config struct {
	// Engine defaults to Auto.
	Engine Engine

	// Loops defaults to GOMAXPROCS. A loop keeps a P busy, so a program with other
	// work to do should leave GOMAXPROCS above Loops.
	Loops int

	// MaxConns is the number of connections over all loops, by default 16384. It
	// is lowered to fit the limit on open files, less the Roots that are open at the start.
	MaxConns int

	// Dials is how many connections each client's connection may have from [Conn.Dial] at once,
	// from 0 to 64. They do not count towards MaxConns, but they need descriptors too.
	Dials int

	// RejectWhenFull makes a full server go on accepting, so that the handler can
	// say that it is full: see [Conn.Surplus]. Otherwise clients wait in the
	// kernel's queue.
	RejectWhenFull bool

	// IdleTimeout closes a connection that makes no progress in either direction.
	// The default is a minute.
	IdleTimeout time.Duration

	// HandshakeTimeout limits a PROXY header and a TLS handshake together, and also a Dial.
	// The default is 10 seconds.
	HandshakeTimeout time.Duration

	// NotTLS, if it is set, gives the plain reply to a client that speaks something
	// else to a TLS listener. It is called on a loop.
	NotTLS func(now time.Time) []byte

	// KernelTLS lets the kernel encrypt what TLS 1.3 connections over TCP send, so that files go by
	// sendfile. Such a connection ends if its peer asks for a new key, or after 360 GiB with AES-GCM.
	// Start fails if [CheckKernelTLS] does, or if a TLS listener is an MPTCP socket.
	KernelTLS bool

	// MaxInput is how many unconsumed bytes stop the loop reading from a
	// connection, by default 64 KiB. While a loop holds more than 4 MiB of input, it also
	// stops reading from connections that have both unconsumed input and unsent output.
	MaxInput int

	// BufferMemory is the size of the pool for disk reads and uploads, rounded up to 2 MiB.
	// The default is 8 MiB a loop and at least 32 MiB, but at most an eighth of the
	// memory that the machine or the process's control group allows.
	BufferMemory int64

	// Log defaults to slog.Default. It is never called on a loop, so it may block.
	// At debug level it gets a count of the operations done, when the server stops.
	Log *slog.Logger

	Sharing Sharing
	Proxies Proxies
	Tuning  Tuning
}

// Info holds the settings that a running server uses, with defaults and system limits applied.
type Info struct {
	Engine   Engine
	Fallback string // Why the best engine or a feature is not in use, or empty.

	// RingFeatures lists the features in use, by the names of Tuning.RingFeatures.
	RingFeatures []string

	// IOFeatures is the same for Tuning.IOFeatures.
	IOFeatures []string

	Loops    int
	MaxConns int
	MaxFiles int // How many large files may be open at once. A request for one more waits.

	BufferMemory     int64
	RegisteredMemory int64 // How much of BufferMemory is registered with a ring.
}

func (c Config) withDefaults() (Config, error) {
	if c.Loops < 0 || c.MaxConns < 0 || c.IdleTimeout < 0 || c.HandshakeTimeout < 0 || c.MaxInput < 0 || c.BufferMemory < 0 {
		return c, errors.New("conn: a limit in Config is negative")
	}
	if c.Dials < 0 || c.Dials > maxDials {
		return c, fmt.Errorf("conn: Config.Dials is %d, which is not between 0 and %d", c.Dials, maxDials)
	}
	if c.KernelTLS {
		if err := CheckKernelTLS(); err != nil {
			return c, fmt.Errorf("conn: Config.KernelTLS: %w", err)
		}
	}
	c.Engine = cmp.Or(c.Engine, Auto)
	c.MaxConns = cmp.Or(c.MaxConns, 16384)
	c.Loops = min(cmp.Or(c.Loops, runtime.GOMAXPROCS(0)), c.MaxConns)
	c.IdleTimeout = min(cmp.Or(c.IdleTimeout, time.Minute), loop.LongestWait)
	c.HandshakeTimeout = min(cmp.Or(c.HandshakeTimeout, 10*time.Second), loop.LongestWait)
	c.MaxInput = cmp.Or(c.MaxInput, control.DefaultMaxInput)
	c.BufferMemory = cmp.Or(c.BufferMemory, min(int64(max(c.Loops, 4))*8<<20, engines.Memory()/8))
	c.BufferMemory = (c.BufferMemory + disk.MaxRead - 1) / disk.MaxRead * disk.MaxRead
	c.Log = cmp.Or(c.Log, slog.Default())
	c.Proxies.Trusted = slices.Clone(c.Proxies.Trusted)
	var err error
	c.Sharing, err = c.Sharing.withDefaults()
	if err != nil {
		return c, err
	}
	c.Tuning, err = c.Tuning.withDefaults()
	return c, err
}
