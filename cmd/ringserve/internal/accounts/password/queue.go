package password

import "errors"

// ErrBusy means that the queue is full.
var ErrBusy = errors.New("too many passwords are being checked")

// A Queue keeps slow hashes from taking the CPUs.
type Queue struct{ admitted, running chan struct{} }

// NewQueue lets so many run at once, and so many more wait.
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
