package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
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

func bind(b binding) (*conn.Listener, error) {
	for retries := 0; ; retries++ {
		listener, err := b.listen()
		if !errors.Is(err, syscall.EADDRINUSE) || retries == busyRetries {
			return listener, err
		}
		time.Sleep(busyPause)
	}
}

func (b binding) listen() (*conn.Listener, error) {
	if b.network == "" && !b.MPTCP || strings.HasPrefix(string(b.Text), "unix:") {
		return conn.Listen(string(b.Text))
	}
	var config net.ListenConfig
	config.SetMultipathTCP(b.MPTCP)
	listener, err := config.Listen(context.Background(), cmp.Or(b.network, "tcp"), string(b.Text))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	return adoptFile(file)
}

// errno returns the system error number inside err, without the operation and address. If there is
// none, it returns err.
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

// explainOverlap returns nil unless the bind failed because one of ls takes the same clients.
func (ls listeners) explainOverlap(b binding, err error) error {
	wanted := resolveTCP(b.Text)
	if wanted == nil || !errors.Is(err, syscall.EADDRINUSE) {
		return nil
	}
	takesAll := func(network string, ip net.IP) bool { return network == "" && isWildcard(ip) }
	for _, l := range ls {
		bound, isTCP := l.Addr().(*net.TCPAddr)
		if isTCP && l.Text != "" && bound.Port == wanted.Port && (wanted.IP.Equal(bound.IP) || takesAll(l.network, bound.IP) || takesAll(b.network, wanted.IP)) {
			return fmt.Errorf("cannot listen on %s: it overlaps %s %s; leave one out, or give it another port", b.Text, listenFlags[l.Role], l.Text)
		}
	}
	return nil
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
