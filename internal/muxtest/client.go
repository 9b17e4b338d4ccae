package muxtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// A Client makes commands, and checks the frames that come back. It does no I/O.
type Client struct {
	Replies []*Reply // By ID.
	Open    int      // How many of them have not ended.
	unread  []byte
}

// A Reply is what has come for one ID.
type Reply struct {
	Name  string // Empty for a ping.
	Rest  []byte // What has still to come.
	Ended Kind   // Data until it ends.
	Error string
}

// Get returns the command that asks for a file, which should have the given content.
func (c *Client) Get(name string, content []byte) string {
	return fmt.Sprintf("get %d %s\n", c.expect(&Reply{Name: name, Rest: content}), name)
}

// Ping returns that command.
func (c *Client) Ping() string { return fmt.Sprintf("ping %d\n", c.expect(&Reply{})) }

// Cancel returns that command.
func (*Client) Cancel(id int) string { return fmt.Sprintf("cancel %d\n", id) }

func (c *Client) expect(reply *Reply) (id int) {
	c.Replies = append(c.Replies, reply)
	c.Open++
	return len(c.Replies) - 1
}

// Receive takes the next bytes from the server. It returns an error for a frame that is wrong.
func (c *Client) Receive(received []byte) error {
	in := append(c.unread, received...) //nolint:gocritic // The rest is moved back below.
	buffer := in
	for len(in) >= headerSize {
		id, end := int(binary.BigEndian.Uint16(in[1:])), headerSize+int(binary.BigEndian.Uint16(in[3:]))
		if len(in) < end {
			break
		}
		if err := c.receiveFrame(Kind(in[0]), id, in[headerSize:end]); err != nil {
			return err
		}
		in = in[end:]
	}
	c.unread = append(buffer[:0], in...)
	return nil
}

func (c *Client) receiveFrame(kind Kind, id int, data []byte) error {
	if id >= len(c.Replies) || c.Replies[id].Ended != Data {
		return fmt.Errorf("a frame for ID %d, which is not open", id)
	}
	switch r := c.Replies[id]; {
	case kind == Data && bytes.HasPrefix(r.Rest, data):
		r.Rest = r.Rest[len(data):]
	case kind == Data, kind == End && len(r.Rest) > 0:
		return fmt.Errorf("ID %d (%s) is wrong %d bytes before its end", id, r.Name, len(r.Rest))
	default:
		r.Ended, r.Error = kind, string(data)
		c.Open--
	}
	return nil
}
