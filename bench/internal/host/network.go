package host

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// PrivateNetwork returns attributes that start a process in an empty network
// namespace which it may configure. An ordinary user keeps their id.
func PrivateNetwork() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGTERM}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	return attr
}

// SetUpNetwork brings up loopback in a namespace made with [PrivateNetwork].
func SetUpNetwork() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err == nil {
		err = unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, lo)
	}
	if err != nil {
		return err
	}
	if lo.Uint16()&unix.IFF_UP != 0 {
		return errors.New("this network is already in use, so its settings are left alone")
	}
	lo.SetUint16(lo.Uint16() | unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	// Containers refuse these. The report says which congestion control was in force.
	_ = write(congestionControl, "reno") // BBR paces, even on loopback.
	_ = write("/proc/sys/net/core/somaxconn", "65535")
	_ = write("/proc/sys/net/ipv4/ip_local_port_range", "1024 65535")
	return nil
}

const congestionControl = "/proc/sys/net/ipv4/tcp_congestion_control"

// CongestionControl is the default of this network namespace.
func CongestionControl() string { return read(congestionControl) }
