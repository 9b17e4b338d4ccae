// Package link is a small RPC layer over a Unix stream socket. Either side can make calls, and a
// message can carry descriptors. It connects the supervisor to each serving process, and to "ringserve
// ctl".
//
// A message is a length, with any descriptors attached to it, and then JSON.
package link

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// MaxFDs is the kernel's limit for one message.
	MaxFDs = 253

	maxMessage   = 256 << 20
	maxCalls     = 64 // The other side may have this many calls in progress. Further ones are refused.
	writeTimeout = 30 * time.Second
)

var (
	// ErrClosed is returned by a call if the link closed before the answer arrived.
	ErrClosed = errors.New("the other process has gone")

	// ErrNoAnswer is returned by a call whose context ended first. The other side may still carry it out.
	ErrNoAnswer = errors.New("the other process does not answer")
)

type message struct {
	ID     uint64
	Method string          `json:",omitempty"` // Empty in an answer.
	Error  string          `json:",omitempty"`
	Body   json.RawMessage `json:",omitempty"`

	fds []int
}

// A Link is one end of a connection. It is safe for concurrent use.
type Link struct {
	socket   *net.UnixConn
	handlers Handlers
	closed   chan struct{}
	calls    chan struct{} // It has an element for each call that is being answered.
	writing  sync.Mutex

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan message
}

// New takes over socket, and answers calls with handlers, each on its own goroutine.
func New(socket *net.UnixConn, handlers Handlers) *Link {
	l := &Link{socket: socket, handlers: handlers, closed: make(chan struct{}), calls: make(chan struct{}, maxCalls), pending: map[uint64]chan message{}}
	go l.listen()
	return l
}

// Pair returns two connected sockets: one for New, and one to pass to a child process and then close.
func Pair() (ours *net.UnixConn, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, err = Socket(os.NewFile(uintptr(ends[0]), "link"))
	if err != nil {
		_ = unix.Close(ends[1])
		return nil, nil, err
	}
	return ours, os.NewFile(uintptr(ends[1]), "link"), nil
}

// Socket converts a file to the connection that New takes, and closes the file.
func Socket(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	local, ok := socket.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("not a Unix socket"), socket.Close())
	}
	return local, nil
}

func (l *Link) Close() { _ = l.socket.Close() }

// Closed returns a channel that is closed once either side has closed the link or exited.
func (l *Link) Closed() <-chan struct{} { return l.closed }

// AwaitAnswers waits until the calls in progress have been answered, or for timeout.
func (l *Link) AwaitAnswers(timeout time.Duration) {
	for end := time.Now().Add(timeout); len(l.calls) > 0 && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

func (l *Link) listen() {
	defer close(l.closed)
	defer l.Close()
	for {
		m, err := l.read()
		if err != nil {
			closeAll(m.fds)
			return
		}
		if m.Method == "" {
			l.deliver(m)
			continue
		}
		select {
		case l.calls <- struct{}{}:
			go func() {
				l.answer(m)
				<-l.calls
			}()
		default:
			closeAll(m.fds)
			_ = l.write(message{ID: m.ID, Error: "too many calls at once"})
		}
	}
}

func (l *Link) deliver(answer message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if caller := l.pending[answer.ID]; caller != nil {
		delete(l.pending, answer.ID)
		caller <- answer
	} else {
		closeAll(answer.fds)
	}
}

func (l *Link) answer(call message) {
	answer, err := message{}, fmt.Errorf("this release does not know the call %q", call.Method)
	if handle := l.handlers[call.Method]; handle != nil {
		answer, err = handle(call)
	} else {
		closeAll(call.fds)
	}
	answer.ID = call.ID
	if err != nil {
		answer.Error = err.Error()
	}
	_ = l.write(answer) // It fails only if the caller has gone.
	closeAll(answer.fds)
}

func (l *Link) call(ctx context.Context, m message) (message, error) {
	answered := make(chan message, 1)
	l.mu.Lock()
	l.lastID++
	m.ID, l.pending[l.lastID] = l.lastID, answered
	l.mu.Unlock()

	err := l.write(m)
	if err == nil {
		select {
		case answer := <-answered:
			return answer, nil
		case <-l.closed:
			err = ErrClosed
		case <-ctx.Done():
			err = ErrNoAnswer
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pending, m.ID)
	if len(answered) > 0 { // The answer arrived just as the call gave up.
		return <-answered, nil
	}
	return message{}, err
}

func (l *Link) write(m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	var rights []byte
	if len(m.fds) > 0 {
		rights = unix.UnixRights(m.fds...)
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.socket.SetWriteDeadline(time.Now().Add(writeTimeout))
	_, _, err = l.socket.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(len(body))), rights, nil)
	if err == nil {
		_, err = l.socket.Write(body)
	}
	if err != nil {
		l.Close() // After a partial write, the other side cannot find the next message.
		return ErrClosed
	}
	return nil
}

func (l *Link) read() (m message, err error) {
	var length [4]byte
	rights := make([]byte, unix.CmsgSpace(4*MaxFDs))
	n, rightsLength, _, _, err := l.socket.ReadMsgUnix(length[:], rights)
	if err != nil {
		return m, err
	}
	attached, _ := unix.ParseSocketControlMessage(rights[:rightsLength]) // The kernel wrote them, so they are well formed.
	for _, control := range attached {
		fds, _ := unix.ParseUnixRights(&control)
		m.fds = append(m.fds, fds...)
	}
	if _, err := io.ReadFull(l.socket, length[n:]); err != nil {
		return m, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxMessage {
		return m, errors.New("message too long")
	}
	body := make([]byte, size)
	_, err = io.ReadFull(l.socket, body)
	if err == nil {
		err = json.Unmarshal(body, &m)
	}
	return m, err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
