package link

import (
	"context"
	"encoding/json"
	"errors"
)

// A Method is the name of a call, with the types of its question and its answer.
type Method[Q, A any] string

// Handlers is the calls that one side answers.
type Handlers map[string]func(message) (message, error)

// None is a question or an answer that says nothing.
type None struct{}

// Attached, embedded in a question or an answer, carries descriptors. The receiver gets
// its own. Those in a question stay the caller's; those in an answer are closed once sent.
type Attached struct {
	FDs []int `json:"-"`
}

func (a *Attached) attached() *[]int { return &a.FDs }

type carrier interface{ attached() *[]int }

// Call asks the other side, and waits.
func (m Method[Q, A]) Call(ctx context.Context, l *Link, question Q) (answer A, err error) {
	call, err := pack(&question)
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

// Handle adds the function that answers m.
func (m Method[Q, A]) Handle(handlers Handlers, handle func(Q) (A, error)) {
	handlers[string(m)] = func(call message) (message, error) {
		var question Q
		if err := unpack(call, &question); err != nil {
			return message{}, err
		}
		answer, err := handle(question)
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
