package fair

import "github.com/ringserve/ringserve/internal/fifo"

// classLimits divides responses by length. What does not come from a file is in the first class.
var classLimits = [...]int64{256 << 10, 4 << 20}

// wanting is a client's connections that wait for bandwidth. The classes take turns, and
// so do the connections in each, so a short response never waits for a round of long ones.
type wanting struct {
	classes [len(classLimits) + 1]fifo.Queue[*member]
	current int // The class whose turn it is.
}

func (w *wanting) add(m *member) {
	class := 0
	for class < len(classLimits) && m.claim.Length > classLimits[class] {
		class++
	}
	w.classes[class].Push(&m.wantLink, m)
}

func (w *wanting) Len() (n int) {
	for i := range w.classes {
		n += w.classes[i].Len()
	}
	return n
}

// first returns the member whose turn it is. There must be one.
func (w *wanting) first() *member {
	for w.classes[w.current].Len() == 0 {
		w.nextClass()
	}
	return w.classes[w.current].First()
}

func (w *wanting) nextClass() { w.current = (w.current + 1) % len(w.classes) }
