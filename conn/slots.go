package conn

// slots holds a loop's connections. They are allocated at the start, but their pages become resident
// only when first used, and the slot that was freed last is reused first.
type slots struct {
	loop    *socketLoop
	all     []Conn
	touched int // How many slots have ever been used.
	free    []*Conn

	limit    int // This loop's share of MaxConns.
	spare    int // Further slots for surplus connections. The rest are for dialed ones.
	admitted int
	surplus  int
}

func (s *slots) init(l *socketLoop) {
	server := l.server
	s.loop, s.limit = l, l.Share(server.budget.conns)
	if server.config.RejectWhenFull {
		s.spare = server.budget.transient
	}
	s.all = make([]Conn, s.limit*(1+server.config.Dials)+s.spare)
}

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
		c = &s.all[s.touched]
		c.init(s.loop, s.touched)
		s.touched++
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
	for i := range s.touched {
		if c := &s.all[i]; c.phase != vacant && !yield(c) {
			return
		}
	}
}
