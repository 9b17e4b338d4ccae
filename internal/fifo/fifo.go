// Package fifo has the two containers that keep the loops free of allocation: an intrusive queue with
// removal in constant time, and a free list.
package fifo

// A Link is a value's place in a [Queue]. Embed it in the value.
type Link[T any] struct {
	value      T
	queue      *Queue[T]
	prev, next *Link[T]
}

// A Queue is first in, first out. The zero value is empty. It must not be copied.
type Queue[T any] struct {
	first, last *Link[T]
	length      int
}

func (q *Queue[T]) Len() int { return q.length }

// Push adds value at the end, taking its link from any queue that it is in.
func (q *Queue[T]) Push(link *Link[T], value T) {
	link.Leave()
	link.value, link.queue, link.prev = value, q, q.last
	if q.last == nil {
		q.first = link
	} else {
		q.last.next = link
	}
	q.last = link
	q.length++
}

// First returns the oldest value. The queue must not be empty.
func (q *Queue[T]) First() T { return q.first.value }

// Pop removes and returns the oldest value. The queue must not be empty.
func (q *Queue[T]) Pop() T {
	value := q.first.value
	q.first.Leave()
	return value
}

// All visits the values, oldest first. Only the current value may be removed during the iteration.
func (q *Queue[T]) All(yield func(T) bool) {
	for link := q.first; link != nil; {
		next := link.next
		if !yield(link.value) {
			return
		}
		link = next
	}
}

// Holds reports whether the link is in this queue.
func (q *Queue[T]) Holds(link *Link[T]) bool { return link.queue == q }

// Queued reports whether the link is in a queue.
func (l *Link[T]) Queued() bool { return l.queue != nil }

// Leave takes the link out of its queue, if it is in one.
func (l *Link[T]) Leave() {
	q := l.queue
	if q == nil {
		return
	}
	if l.prev == nil {
		q.first = l.next
	} else {
		l.prev.next = l.next
	}
	if l.next == nil {
		q.last = l.prev
	} else {
		l.next.prev = l.prev
	}
	q.length--
	*l = Link[T]{}
}

// Spares keeps values for reuse. The zero value is empty.
type Spares[T any] struct{ free []*T }

// Get returns a value as it was when it was put back, or else a new zero one.
func (s *Spares[T]) Get() *T {
	last := len(s.free) - 1
	if last < 0 {
		return new(T)
	}
	value := s.free[last]
	s.free = s.free[:last]
	return value
}

func (s *Spares[T]) Put(value *T) { s.free = append(s.free, value) }

func (s *Spares[T]) Len() int { return len(s.free) }
