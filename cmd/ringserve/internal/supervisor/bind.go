// Package listen opens a command's listeners, and says what to do when it cannot.
package listen

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/conn"
)

// The kernel tears a ring down some time after its process has crashed, and
// until then the port is busy.
const (
	busyRetries = 10
	busyPause   = 10 * time.Millisecond
)

// All listens on every address, or on none. Those in secure speak TLS, with config.
func All(plain, secure []string, config *tls.Config) ([]*conn.Listener, error) {
	var listeners []*conn.Listener
	listen := conn.Listen
	for i, address := range slices.Concat(plain, secure) {
		if i == len(plain) {
			listen = func(address string) (*conn.Listener, error) { return conn.ListenTLS(address, config) }
		}
		listener, err := patiently(listen, address)
		if err != nil {
			for _, opened := range listeners {
				opened.Close() // Which removes its socket file.
			}
			return nil, explain(address, err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func patiently(listen func(string) (*conn.Listener, error), address string) (*conn.Listener, error) {
	for retries := 0; ; retries++ {
		listener, err := listen(address)
		if !errors.Is(err, syscall.EADDRINUSE) || retries == busyRetries {
			return listener, err
		}
		time.Sleep(busyPause)
	}
}

func explain(address string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if ok {
		err = errno
	}
	return fmt.Errorf("cannot listen on %s: %w; %s", address, err, remedy(address, errno))
}

func remedy(address string, errno syscall.Errno) string {
	unix := strings.HasPrefix(address, "unix:")
	switch {
	case unix && errno == syscall.EADDRINUSE:
		return "stop the program that uses it, or give --listen another path"
	case unix:
		return "give --listen a short path in a folder that this user can write to"
	case errno == syscall.EADDRINUSE:
		return "stop the program that uses it, or choose another port with --port or --listen"
	case errno == syscall.EACCES:
		return "choose a port above 1023, or grant the program CAP_NET_BIND_SERVICE"
	default:
		return "give --listen an address of this machine, or :PORT for all of them"
	}
}
