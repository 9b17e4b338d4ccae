package httpx

import (
	"slices"
	"strconv"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
)

// maxDescribed cuts a transfer's name, so that a snapshot stays small.
const maxDescribed = 512

func init() {
	control.HTTP = func(server any) control.Server { return control.Conn(server.(*Server).sockets) }
}

// Describe names the latest request on c, with its host where that chose the site.
func (d *driver) Describe(c *conn.Conn) []byte {
	s := c.State.(*session)
	x := s.current
	if x == nil {
		for x = range s.answered.All {
		}
	}
	if x == nil {
		return nil
	}
	name := slices.Concat(x.host, []byte("/"), x.name)
	return name[:min(len(name), maxDescribed)]
}

func (d *driver) Count(counters control.Counters) {
	for status, n := range d.responses {
		if n > 0 {
			counters[control.Responses+strconv.Itoa(status)] += n
		}
	}
}
