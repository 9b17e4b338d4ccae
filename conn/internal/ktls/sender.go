package ktls

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// These are from linux/tls.h.
	optionTX      = 1
	setRecordType = 1

	fullRecord = 16 << 10

	// recordCost is the most that a record uses of a key's limit beyond its content: a block for its
	// tag, and one for its type and the rounding up.
	recordCost = 32
)

// Check returns an error if the kernel has no TLS. If the process has CAP_NET_ADMIN, it loads the module.
// It makes no connection, so it works in a sandbox.
func Check() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a socket to look for kernel TLS: %w", err)
	}
	defer unix.Close(fd)
	switch err := attach(fd); {
	case err == nil, errors.Is(err, unix.ENOTCONN): // Only the module itself gives this error.
		return nil
	case errors.Is(err, unix.ENOENT):
		return errors.New("the kernel's tls module is missing or not loaded")
	default:
		return fmt.Errorf("the kernel refuses TLS on a socket: %w", err)
	}
}

func attach(fd int) error { return unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_ULP, "tls") }

// A Sender is a TCP socket whose output the kernel encrypts. It holds no secret.
type Sender struct {
	fd       int
	infoSize int   // The size of the kernel's struct for the key.
	keyLeft  int64 // How many more bytes the key may protect.

	// These give the position in the TCP stream at which the records so far end.
	firstRecord uint64
	start       int64 // The position of the first record.
	content     int64
}

// Start gives the key to the kernel. The socket must have accepted all earlier ciphertext. After an
// error the socket still sends bytes as they are.
func Start(fd int, key *Key) (*Sender, error) {
	if err := attach(fd); err != nil {
		return nil, err
	}
	// Some paths in the kernel ignore O_NONBLOCK, such as a sendfile that meets the end of its file.
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Usec: 1}); err != nil {
		return nil, err
	}
	start, err := streamLength(fd)
	if err != nil {
		return nil, err
	}
	info := key.cryptoInfo()
	defer clear(info)
	// A conversion to a string would make a copy that cannot be erased.
	if err := unix.SetsockoptString(fd, unix.SOL_TLS, optionTX, unsafe.String(&info[0], len(info))); err != nil {
		return nil, err
	}
	return &Sender{fd: fd, infoSize: len(info), keyLeft: key.suite.limit, firstRecord: key.next, start: start}, nil
}

// Count must be told of every send that the socket accepts. It reports whether the key may still be used.
func (s *Sender) Count(n int) bool {
	s.content += int64(n)
	s.keyLeft -= int64(n + (n/fullRecord+1)*recordCost)
	return s.keyLeft > 0
}

// SendAlert sends an alert, or gives EAGAIN. The last send must have been whole, and without MSG_MORE:
// some kernels send the alert as application data if they first have to finish another record.
func (s *Sender) SendAlert(alert [2]byte) error {
	control := make([]byte, unix.CmsgSpace(1))
	header := (*unix.Cmsghdr)(unsafe.Pointer(&control[0])) // The unix package cannot build this message.
	header.Level, header.Type = unix.SOL_TLS, setRecordType
	header.SetLen(unix.CmsgLen(1))
	control[unix.CmsgLen(0)] = alertRecord
	n, err := unix.SendmsgN(s.fd, alert[:], control, nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	if err == nil {
		s.Count(n)
	}
	return err
}

// Flushed reports whether TCP has every record. The kernel accepts a record that TCP has no room for,
// and passes it on when there is room. A shutdown or a close before then would lose it.
func (s *Sender) Flushed() (bool, error) {
	info := make([]byte, s.infoSize)
	defer clear(info)
	size := uint32(len(info))
	// The unix package has no wrapper for an option of this size.
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.SOL_TLS, optionTX,
		uintptr(unsafe.Pointer(&info[0])), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return false, errno
	}
	records := int64(binary.BigEndian.Uint64(info[len(info)-sequenceSize:]) - s.firstRecord)
	length, err := streamLength(s.fd)
	return length >= s.start+s.content+records*recordOverhead, err
}

// streamLength returns how many bytes TCP has been given to send, in all.
func streamLength(fd int) (int64, error) {
	acknowledged, queued := int64(-1), uint32(0)
	for {
		info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		switch {
		case err != nil:
			return 0, err
		case info.State == unix.BPF_TCP_CLOSE:
			return 0, unix.ECONNRESET
		case int64(info.Bytes_acked) == acknowledged: // Nothing was acknowledged while the queue was measured.
			return acknowledged + int64(queued), nil
		}
		acknowledged = int64(info.Bytes_acked)
		queued, err = unix.IoctlGetUint32(fd, unix.SIOCOUTQ)
		if err != nil {
			return 0, err
		}
	}
}
