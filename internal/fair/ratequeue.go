package fair

import "github.com/ringserve/ringserve/internal/fifo"

// classLimits divides responses into classes by length. Bytes that do not come from a file are in the
// first class.
var classLimits = [...]int64{256 << 10, 4 << 20}

// rateQueue holds a flow's members that wait for bandwidth. The classes take turns, and so do the
// members in each, so a short response never waits for a round of long ones.
type rateQueue struct {
	classes [len(classLimits) + 1]fifo.Queue[*member]
	current int // The class whose turn it is.
}

func (w *rateQueue) add(m *member) {
	class := 0
	for class < len(classLimits) && m.claim.Length > classLimits[class] {
		class++
	}
	w.classes[class].Push(&m.rateLink, m)
}

func (w *rateQueue) Len() (n int) {
	for i := range w.classes {
		n += w.classes[i].Len()
	}
	return n
}

// first returns the member whose turn it is. There must be one.
func (w *rateQueue) first() *member {
	for w.classes[w.current].Len() == 0 {
		w.nextClass()
	}
	return w.classes[w.current].First()
}

func (w *rateQueue) nextClass() { w.current = (w.current + 1) % len(w.classes) }
