package conn

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/fifo"
)

// opening is a connection's part in look-ups.
type opening struct {
	awaited *lookup
	link    fifo.Link[*Conn]

	// recent lets pipelined requests share look-ups. The first is the newest.
	recent [4]*File
	owed   bool // The first was waited for, and has not been handed out.
}

// Open finds name beneath root; an empty name is the root itself, and one with a ".."
// segment gives EINVAL. It never waits. If the answer is not yet known it returns
// ErrPending: the handler then returns from Serve, and asks again when it is next called.
//
// The answer is never stale. It comes from a look-up that began after the input
// that the handler is acting on had arrived.
func (c *Conn) Open(root *Root, name []byte) (*File, error) {
	o := &c.opening
	if o.awaited != nil || c.phase != active {
		return nil, ErrPending
	}
	if !validName(name) {
		return nil, unix.EINVAL
	}
	for i, f := range o.recent {
		if f == nil {
			break
		}
		if f.root == root && bytes.Equal(f.name, name) && (f.began >= c.in.turn || i == 0 && o.owed) {
			if o.owed = false; f.err != nil {
				return nil, f.err
			}
			f.users++
			return f, nil
		}
	}
	o.awaited = c.loop.lookups.find(root, name, c.in.turn)
	if o.awaited.waiters.Push(&o.link, c); o.awaited.step == parked {
		c.forgetFiles() // As those did who were waiting when it was parked.
	}
	return nil, ErrPending
}

// opened gives the connection the result that it waited for.
func (c *Conn) opened(f *File) {
	o := &c.opening
	if oldest := o.recent[len(o.recent)-1]; oldest != nil {
		oldest.Close()
	}
	copy(o.recent[1:], o.recent[:])
	f.users++
	o.recent[0], o.owed, o.awaited = f, true, nil
	c.clock.progressed = c.loop.now // The wait was not the client's doing.
	c.notify()
}

func (c *Conn) forgetFiles() {
	o := &c.opening
	for i := 0; i < len(o.recent) && o.recent[i] != nil; i++ {
		o.recent[i].Close()
		o.recent[i] = nil
	}
}

func (c *Conn) stopOpening() {
	c.forgetFiles()
	if o := &c.opening; o.awaited != nil {
		o.link.Leave()
		o.awaited.lostWaiter()
		o.awaited = nil
	}
}
