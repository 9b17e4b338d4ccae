package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
)

// The kernel tears a ring down some time after its process has crashed, and
// until then the port is busy.
const (
	busyRetries = 10
	busyPause   = 10 * time.Millisecond
)

func bind(address string) (*conn.Listener, error) {
	for retries := 0; ; retries++ {
		listener, err := conn.Listen(address)
		if !errors.Is(err, syscall.EADDRINUSE) || retries == busyRetries {
			return listener, err
		}
		time.Sleep(busyPause)
	}
}

// errno strips an error of the operation and address, if it has a number.
func errno(err error) error {
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return number
	}
	return err
}

var listenFlags = map[wire.Role]string{wire.Plain: "--listen", wire.TLS: "--listen-tls", wire.Admin: "--admin"}

func (ls listeners) explain(address wire.Address, err error) error {
	flag, local, busy := listenFlags[address.Role], strings.HasPrefix(string(address.Text), "unix:"), errors.Is(err, syscall.EADDRINUSE)
	remedy := "give " + flag + " an address of this machine, or :PORT for all of them"
	switch {
	case local && busy:
		remedy = "stop the program that uses it, or give " + flag + " another path"
	case local:
		remedy = "give " + flag + " a short path in a folder that this user can write to"
	case busy && slices.ContainsFunc(ls, func(l listener) bool { return portOf(l.Addr().String()) == portOf(string(address.Text)) }):
		remedy = "this server has that port on another address, and moving it takes a restart"
	case busy && address.Role == wire.Plain:
		remedy = "stop the program that uses it, or choose another port with --port or --listen"
	case busy:
		remedy = "stop the program that uses it, or give " + flag + " another port"
	case errors.Is(err, syscall.EACCES):
		remedy = "choose a port above 1023, or grant the program CAP_NET_BIND_SERVICE"
	}
	return fmt.Errorf("cannot listen on %s: %w; %s", address.Text, errno(err), remedy)
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
