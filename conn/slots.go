package conn

// slots holds a loop's connections. The slot that was freed last is reused first. A slot is allocated
// when it is first needed, since the garbage collector would scan unused ones and count them as live.
type slots struct {
	loop *socketLoop
	all  []*Conn
	free []*Conn

	limit    int // This loop's share of MaxConns.
	spare    int // Further slots for surplus connections.
	admitted int
	surplus  int
}

func (s *slots) init(l *socketLoop) {
	server := l.server
	s.loop, s.limit = l, l.Share(server.budget.conns)
	if server.config.RejectWhenFull {
		s.spare = server.budget.transient
	}
}

// capacity returns how many slots the loop can need, with those for dialed connections.
func (s *slots) capacity() int { return s.limit*(1+s.loop.server.config.Dials) + s.spare }

func (s *slots) open() int { return s.admitted + s.surplus }

// room returns how many more clients the loop should take. Surplus ones count
// only when every loop is full.
func (s *slots) room() int {
	server := s.loop.server
	if s.admitted == s.limit && server.admitted.Load() == int64(server.budget.conns) {
		return s.limit + s.spare - s.open()
	}
	return s.limit - s.admitted
}

// take returns a free slot for a client, of which there must be one.
func (s *slots) take() *Conn {
	c := s.takeUncounted()
	c.surplus = s.admitted == s.limit
	s.count(c, +1)
	return c
}

func (s *slots) takeUncounted() (c *Conn) {
	if last := len(s.free) - 1; last >= 0 {
		c, s.free = s.free[last], s.free[:last]
	} else {
		if len(s.all) == s.capacity() {
			panic("conn: no slot is left")
		}
		c = new(Conn)
		c.init(s.loop, len(s.all))
		s.all = append(s.all, c)
	}
	c.surplus = false
	return c
}

func (s *slots) put(c *Conn) {
	s.count(c, -1)
	s.putUncounted(c)
}

func (s *slots) putUncounted(c *Conn) { s.free = append(s.free, c) }

func (s *slots) count(c *Conn, change int) {
	if c.surplus {
		s.surplus += change
	} else {
		s.admitted += change
		s.loop.server.admitted.Add(int64(change))
	}
}

func (s *slots) inUse(yield func(*Conn) bool) {
	for _, c := range s.all {
		if c.phase != vacant && !yield(c) {
			return
		}
	}
}
