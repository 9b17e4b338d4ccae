package link

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// A Method is the name of a call, with the types of its request and its answer.
type Method[Q, A any] string

// Handlers holds the calls that one side answers, by name.
type Handlers map[string]func(message) (message, error)

// None is an empty request or answer.
type None struct{}

// Attached carries descriptors when it is embedded in a request or an answer. The receiver gets its
// own copies. The caller still owns those in a request; those in an answer are closed once sent.
type Attached struct {
	FDs []int `json:"-"`
}

func (a *Attached) attached() *[]int { return &a.FDs }

type carrier interface{ attached() *[]int }

// Call sends a request to the other side, and waits for the answer.
func (m Method[Q, A]) Call(ctx context.Context, l *Link, request Q) (answer A, err error) {
	call, err := pack(&request)
	if err != nil {
		return answer, err
	}
	call.Method = string(m)
	reply, err := l.call(ctx, call)
	switch {
	case err != nil:
		return answer, err
	case reply.Error != "":
		closeAll(reply.fds)
		return answer, errors.New(reply.Error)
	}
	return answer, unpack(reply, &answer)
}

// CallWithin is Call with a timeout.
func (m Method[Q, A]) CallWithin(timeout time.Duration, l *Link, request Q) (A, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return m.Call(ctx, l, request)
}

// Handle adds the function that answers m.
func (m Method[Q, A]) Handle(handlers Handlers, handle func(Q) (A, error)) {
	handlers[string(m)] = func(call message) (message, error) {
		var request Q
		if err := unpack(call, &request); err != nil {
			return message{}, err
		}
		answer, err := handle(request)
		if err != nil {
			return message{}, err
		}
		return pack(&answer)
	}
}

func pack(value any) (m message, err error) {
	if c, ok := value.(carrier); ok {
		m.fds = *c.attached()
	}
	m.Body, err = json.Marshal(value)
	return m, err
}

func unpack(m message, value any) error {
	err := json.Unmarshal(m.Body, value)
	if c, ok := value.(carrier); ok && err == nil {
		*c.attached() = m.fds
	} else {
		closeAll(m.fds)
	}
	return err
}
