package sim_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
)

// fileSender answers the requests of a fetch with Conn.AdmitFile and Conn.SendFile, which httpx does not use.
type fileSender struct{ root *conn.Root }

func (h fileSender) Serve(c *conn.Conn) {
	request, _, whole := bytes.Cut(c.Input(), []byte("\r\n\r\n"))
	if !whole {
		if c.InputEnded() {
			c.Close()
		}
		return
	}
	file, err := c.Open(h.root, bytes.Fields(request)[1][1:])
	if errors.Is(err, conn.ErrPending) {
		return
	} else if err != nil {
		c.Abort()
		return
	}
	defer file.Close()
	c.Consume(len(request) + 4)

	first, last := int64(0), file.Size()-1
	_, span, isRange := bytes.Cut(request, []byte("bytes="))
	_, _ = fmt.Sscanf(string(span), "%d-%d", &first, &last)
	head := fmt.Sprintf("HTTP/1.1 200 OK\r\nPadding: %02000d\r\n\r\n", 0) // It is longer than a second's trickle.
	if err := c.AdmitFile(file, int64(len(head))+last+1-first, isRange); err != nil {
		fmt.Fprintf(c, "HTTP/1.1 429 Refused\r\n\r\n%v", err)
		c.Close()
		return
	}
	fmt.Fprint(c, head)
	c.SendFile(file, first, last+1-first)
}

func (fileSender) Closed(*conn.Conn) {}

func TestSendFileAndAdmitFile(t *testing.T) {
	tr := newTree(t, map[string]int{"big": 12 * MiB, "medium": 2 * MiB, "small": KiB})
	scenarioWith := func(t *testing.T, sharing conn.Sharing) *scenario {
		s := newScenario(t, tr)
		s.config.Sharing, s.handler = sharing, func(root *conn.Root) conn.Handler { return fileSender{root} }
		return s
	}

	t.Run("the quota is charged, and what is not sent is refunded", func(t *testing.T) {
		s := scenarioWith(t, conn.Sharing{Quota: 3 * MiB, QuotaPeriod: time.Minute})
		abandoned, during := s.fetch(0, 1, "big"), s.fetch(500*time.Millisecond, 1, "small")
		abandoned.rate = -1
		s.After(time.Second, abandoned.drop)
		first, second, third := s.fetch(2*time.Second, 1, "medium"), s.fetch(3*time.Second, 1, "medium"), s.fetch(4*time.Second, 1, "small")
		s.play(5 * time.Second)
		expectWhole(t, first, second)
		for _, f := range []*fetch{during, third} {
			if !bytes.Contains(f.page, []byte("quota")) {
				t.Errorf("over quota, got status %d and %q", f.status(), f.page)
			}
		}
	})

	t.Run("a transfer waits for a slot, but its head does not", func(t *testing.T) {
		s := scenarioWith(t, conn.Sharing{Slots: 1})
		running, queued := s.fetch(0, 1, "medium"), s.fetch(time.Second, 2, "medium")
		running.rate, running.stays = 400*KiB, true // The slot is freed although the connection stays.
		s.After(time.Second+10*time.Millisecond, func() {
			if queued.status() != 200 {
				t.Errorf("after 10 ms, the queued transfer has %d bytes of its head", len(queued.head))
			}
		})
		s.play(6 * time.Second)
		expectWhole(t, running, queued)
		if trickle := rateOf(time.Second, 4*time.Second, queued); trickle == 0 || trickle > KiB {
			t.Errorf("while it waited it got %.0f bytes a second", trickle)
		}
	})

	t.Run("too many segments earn a ban", func(t *testing.T) {
		s := scenarioWith(t, conn.Sharing{MaxSegments: 2, BanTime: time.Minute})
		greedy, within, during := s.segments(0, 1, 3), s.segments(0, 2, 2), s.fetch(8*time.Second, 1, "small")
		s.play(9 * time.Second)
		for _, f := range greedy {
			expectClosed(t, f.client, 5*time.Second, 7*time.Second)
		}
		if within[0].cut || within[1].cut || !bytes.Contains(during.page, []byte("banned")) {
			t.Errorf("segments within the limit were cut: %t, %t; during the ban, got %q", within[0].cut, within[1].cut, during.page)
		}
	})

	t.Run("the rate is shared by client", func(t *testing.T) {
		for _, useTLS := range []bool{false, true} {
			s := scenarioWith(t, conn.Sharing{Rate: 2 * MiB})
			s.useTLS = useTLS
			greedy, modest := s.crowd(4, 1, "big"), s.fetch(0, 2, "big")
			s.play(4 * time.Second)
			near(t, "four connections", rateOf(time.Second, 4*time.Second, greedy...), MiB, 0.05)
			near(t, "one connection", rateOf(time.Second, 4*time.Second, modest), MiB, 0.05)
		}
	})
}
