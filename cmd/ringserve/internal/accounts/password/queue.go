package password

import "errors"

// ErrBusy means that the queue is full.
var ErrBusy = errors.New("too many passwords are being checked")

// A Queue limits concurrent password hashes, so that they cannot use every CPU.
type Queue struct{ admitted, running chan struct{} }

// NewQueue returns a queue with room for the given numbers of running and waiting hashes.
func NewQueue(running, waiting int) *Queue {
	return &Queue{make(chan struct{}, running+waiting), make(chan struct{}, running)}
}

// Do runs work in its turn, or returns ErrBusy at once.
func (q *Queue) Do(work func()) error {
	select {
	case q.admitted <- struct{}{}:
	default:
		return ErrBusy
	}
	q.running <- struct{}{}
	defer func() {
		<-q.running
		<-q.admitted
	}()
	work()
	return nil
}
