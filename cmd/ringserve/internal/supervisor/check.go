package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/ports"
)

// maxSocketPath is the size of sun_path in unix(7), less its final zero.
const maxSocketPath = 107

// Check returns what would stop a supervisor from starting on a plan, and changes nothing.
// It accepts a port, a socket or a pid file that is in use, since the server may be running.
func Check(options cli.Process, plan wire.Plan) error {
	if err := checkPIDFile(options.PIDFile); err != nil {
		return fmt.Errorf("--pid-file: cannot use %s: %w; name a file of its own, in a folder that this user can write to", options.PIDFile, cli.Cause(err))
	}
	for _, path := range plan.Logs {
		flag := "--access-log"
		if path == plan.ErrorLog.File {
			flag = "--error-log"
		}
		if err := CheckLog(string(path)); err != nil {
			return fmt.Errorf("%s: cannot open %s: %w; name a file in a folder that this user can write to", flag, path, cli.Cause(err))
		}
	}
	if len(plan.Addresses) > link.MaxFDs {
		return errTooManyAddresses
	}
	var claimed []endpoint
	if options.Control != "" {
		if err := checkSocketPath(options.Control); err != nil {
			return fmt.Errorf("--control: cannot listen on %s: %w; give a short path, in a folder that this user can write to", options.Control, err)
		}
		claimed = append(claimed, endpoint{setting: "--control " + options.Control, path: socketIdentity(options.Control)})
	}
	return checkAddresses(plan.Addresses, claimed)
}

// CheckLog returns what would stop a supervisor from opening a log, and changes nothing.
func CheckLog(path string) error {
	if path == "" || path == "-" || logs.NamesDescriptor(path) {
		return nil
	}
	// Opening would create a missing file, and closing would end the input of a pipe's reader.
	if info, err := os.Stat(path); err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice) != 0 {
		return cli.CheckWritable(path)
	}
	file, err := ownFiles{}.Log(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// An endpoint is a Unix socket's path or a TCP address.
type endpoint struct {
	setting string // The flag and its value.
	path    string
	tcp     *net.TCPAddr
}

func checkAddresses(addresses []wire.Address, claimed []endpoint) error {
	for _, address := range addresses {
		flag := listenFlags[address.Role]
		next, err := checkAddress(string(address.Text))
		if err != nil {
			return fmt.Errorf("%s: %w", flag, listeners{}.explain(address, err))
		}
		for _, earlier := range claimed {
			if next.collides(earlier) {
				return fmt.Errorf("%s: %s collides with %s; remove one, or give it another port or path", flag, address.Text, earlier.setting)
			}
		}
		next.setting = flag + " " + string(address.Text)
		claimed = append(claimed, next)
	}
	return nil
}

func checkAddress(text string) (endpoint, error) {
	path, isUnix := strings.CutPrefix(text, "unix:")
	switch {
	case isUnix && strings.HasPrefix(path, "@") && len(path) > maxSocketPath+1:
		return endpoint{}, unix.ENAMETOOLONG
	case isUnix && strings.HasPrefix(path, "@"):
		return endpoint{path: path}, nil
	case isUnix:
		return endpoint{path: socketIdentity(path)}, checkSocketPath(path)
	}
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{tcp: address}, tryBind(address)
}

func checkSocketPath(path string) error {
	if len(path) > maxSocketPath {
		return unix.ENAMETOOLONG
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return errors.New("it exists, and is not a socket")
	}
	return cli.CheckCreatable(path)
}

// socketIdentity is the same for every spelling of a path whose folder exists.
func socketIdentity(path string) string {
	folder, name := filepath.Split(path)
	var stat unix.Stat_t
	_ = unix.Stat(folder+".", &stat) // checkSocketPath reports a missing folder.
	return fmt.Sprint(stat.Dev, " ", stat.Ino, " ", name)
}

// tryBind finds an address that is not this machine's, and a port that this user may not
// have: the kernel reports both before a busy port.
func tryBind(address *net.TCPAddr) error {
	to := address.AddrPort()
	if isWildcard(address.IP) {
		to = netip.AddrPortFrom(netip.IPv4Unspecified(), to.Port())
	}
	_, socket, err := ports.Bind(to)
	if err == nil {
		return socket.Close()
	}
	if errors.Is(err, unix.EADDRINUSE) {
		return nil
	}
	return err
}

// collides reports whether two endpoints cannot both be bound. 0.0.0.0 and [::] can share a port,
// because each then takes only its own family.
func (e endpoint) collides(other endpoint) bool {
	a, b := e.tcp, other.tcp
	switch {
	case a == nil || b == nil:
		return e.path == other.path
	case a.Port != b.Port || a.Port == 0:
		return false
	case a.IP == nil || b.IP == nil:
		return true
	case (a.IP.To4() == nil) != (b.IP.To4() == nil):
		return false
	}
	return a.IP.IsUnspecified() || b.IP.IsUnspecified() || a.IP.Equal(b.IP) && a.Zone == b.Zone
}
