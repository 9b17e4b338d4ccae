package link

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAnAnswerIsSentBeforeItsProcessEnds(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	open := func(fd int, handlers Handlers) *Link {
		socket, err := Socket(os.NewFile(uintptr(fd), "link"))
		if err != nil {
			t.Fatal(err)
		}
		return New(socket, handlers)
	}
	const slow Method[None, int] = "slow"
	handlers, called := Handlers{}, make(chan struct{})
	slow.Handle(handlers, func(None) (int, error) {
		close(called)
		time.Sleep(20 * time.Millisecond)
		return 7, nil
	})
	caller, ending := open(pair[0], nil), open(pair[1], handlers)
	defer caller.Close()
	go func() {
		<-called
		ending.AwaitAnswers(time.Minute)
		ending.Close()
	}()
	if got, err := slow.Call(t.Context(), caller, None{}); got != 7 {
		t.Errorf("got %d and error %v", got, err)
	}
}
