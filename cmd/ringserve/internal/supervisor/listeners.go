package supervisor

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/coreos/go-systemd/v22/activation"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
)

var errTooManyAddresses = fmt.Errorf("there are more than %d addresses to listen on; use :PORT for every interface", link.MaxFDs)

type listener struct {
	*conn.Listener
	binding // Its Text is empty if systemd passed the socket.
}

type listeners []listener

// activate takes the sockets that systemd has passed. FileDescriptorName gives their roles.
func (ls *listeners) activate() error {
	for _, file := range activation.Files(true) {
		role := wire.Role(file.Name())
		if role != wire.TLS && role != wire.Admin {
			role = wire.Plain
		}
		socket, err := adoptFile(file)
		if err != nil {
			return fmt.Errorf("cannot use the socket %s from systemd: %w; give it ListenStream= and Accept=no", file.Name(), err)
		}
		*ls = append(*ls, listener{socket, binding{Address: wire.Address{Role: role}}})
	}
	return nil
}

// adoptFile closes file, and keeps a copy. The original may be in the runtime's poller,
// which would wake the supervisor for every client.
func adoptFile(file *os.File) (*conn.Listener, error) {
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return conn.Adopt(fd, nil)
}

func (ls listeners) withRole(role wire.Role) listeners {
	return slices.DeleteFunc(slices.Clone(ls), func(l listener) bool { return l.Role != role })
}

func (ls listeners) activatedRoles() (roles []wire.Role) {
	for _, l := range ls {
		if l.Text == "" {
			roles = append(roles, l.Role)
		}
	}
	return roles
}

// choose returns the listeners for a plan, reusing open ones and binding the rest. The caller then
// commits them with keep, or rolls back with closeUnused.
func (ls listeners) choose(addresses []wire.Address) (listeners, error) {
	chosen := slices.DeleteFunc(slices.Clone(ls), func(l listener) bool { return l.Text != "" })
	if len(chosen)+len(addresses) > link.MaxFDs {
		return nil, errTooManyAddresses
	}
	bindings := bindingsFor(addresses)
	for _, wanted := range bindings {
		// Port 0 can be given several times, so a listener keeps its role if it can.
		i := slices.IndexFunc(ls, func(l listener) bool { return l.binding == wanted && !chosen.has(l) })
		if i < 0 {
			i = slices.IndexFunc(ls, func(l listener) bool {
				return l.Text != "" && l.isAt(wanted) && !chosen.has(l) && !slices.Contains(bindings, l.binding)
			})
		}
		if i >= 0 {
			chosen = append(chosen, listener{ls[i].Listener, wanted})
			continue
		}
		socket, err := bind(wanted)
		if err != nil {
			ls.closeUnused(chosen)
			return nil, cmp.Or(chosen.explainOverlap(wanted, err), ls.explain(wanted.Address, err))
		}
		chosen = append(chosen, listener{socket, wanted})
	}
	return chosen, nil
}

// isAt reports whether l is bound to b's address, however that is spelled (localhost, for example).
func (l listener) isAt(b binding) bool {
	if l.Text == b.Text {
		return l.network == b.network
	}
	wanted := resolveTCP(b.Text)
	bound, isTCP := l.Addr().(*net.TCPAddr)
	return wanted != nil && isTCP && l.network == b.network && wanted.Port == bound.Port && (wanted.IP.Equal(bound.IP) || isWildcard(wanted.IP) && isWildcard(bound.IP))
}

func (ls listeners) has(wanted listener) bool {
	return slices.ContainsFunc(ls, func(l listener) bool { return l.Listener == wanted.Listener })
}

func (ls listeners) descriptors() (fds []int, roles []wire.Role) {
	for _, l := range ls {
		fds, roles = append(fds, l.FD()), append(roles, l.Role)
	}
	return fds, roles
}

// closeUnused closes the listeners in others that are not in ls.
func (ls listeners) closeUnused(others listeners) {
	for _, l := range others {
		if !ls.has(l) {
			_ = l.Close()
		}
	}
}

func (ls *listeners) keep(chosen listeners) {
	chosen.closeUnused(*ls)
	*ls = chosen
}

func (ls *listeners) close() { ls.keep(nil) }
