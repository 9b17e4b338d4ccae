package fusetest

import (
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// An Op is a kind of request, numbered as in the kernel's fuse.h.
type Op uint32

const (
	Lookup  Op = 1
	Getattr Op = 3
	Open    Op = 14
	Read    Op = 15
	Flush   Op = 25
	Opendir Op = 27
	Readdir Op = 28

	forget      Op = 2
	statfs      Op = 17
	release     Op = 18
	initialize  Op = 26
	releasedir  Op = 29
	interrupt   Op = 36
	batchForget Op = 42
)

const (
	rootNode  = 1
	firstFile = 2
)

var order = binary.NativeEndian

type request struct {
	op           Op
	unique, node uint64
	thread       uint32
	body         []byte
}

func parse(message []byte) request {
	return request{
		op: Op(order.Uint32(message[4:])), unique: order.Uint64(message[8:]), node: order.Uint64(message[16:]),
		thread: order.Uint32(message[32:]), body: message[40:],
	}
}

// span is what a Read or Readdir asks for.
func (r request) span() (offset, size int) {
	return int(order.Uint64(r.body[8:])), int(order.Uint32(r.body[16:]))
}

func pack(values ...any) (message []byte) {
	for _, value := range values {
		message, _ = binary.Append(message, order, value)
	}
	return message
}

func (fs *FS) reply(r request, errno unix.Errno, body []byte) {
	// It fails only if the requester or the mount has gone.
	_, _ = fs.device.Write(append(pack(uint32(16+len(body)), -int32(errno), r.unique), body...))
}

// answer lets the kernel cache no name or attribute, so every use comes here.
func (fs *FS) answer(r request) {
	var body []byte
	var errno unix.Errno
	switch r.op {
	case initialize:
		const major, minor, readAhead, asyncRead, parallelLookups, maxWrite = 7, 31, 128 << 10, 1 << 0, 1 << 18, 4096
		body = pack([16]uint32{major, minor, readAhead, asyncRead | parallelLookups, 0, maxWrite})
	case Lookup:
		if i, found := slices.BinarySearch(fs.names, strings.TrimSuffix(string(r.body), "\x00")); found {
			node := uint64(firstFile + i)
			body = pack([5]uint64{node}, fs.attributes(node))
		} else {
			errno = unix.ENOENT
		}
	case Getattr:
		body = pack([2]uint64{}, fs.attributes(r.node))
	case Open, Opendir:
		body = make([]byte, 16)
	case Read:
		content := fs.content(r.node)
		offset, size := r.span()
		body = []byte(content[min(offset, len(content)):min(offset+size, len(content))])
	case Readdir:
		body = fs.entries(r.span())
	case statfs:
		body = make([]byte, 80)
	case Flush, release, releasedir:
	default:
		errno = unix.ENOSYS
	}
	fs.reply(r, errno, body)
}

func (fs *FS) content(node uint64) string { return fs.files[fs.names[node-firstFile]] }

// attributes is a struct fuse_attr.
func (fs *FS) attributes(node uint64) []byte {
	const links = 1
	size, mode := 0, uint32(unix.S_IFDIR|0o755)
	if node != rootNode {
		size, mode = len(fs.content(node)), unix.S_IFREG|0o644
	}
	return pack([6]uint64{node, uint64(size)}, [10]uint32{3: mode, links})
}

func (fs *FS) entries(from, room int) (list []byte) {
	for i := from; i < len(fs.names); i++ {
		name := fs.names[i]
		entry := pack(uint64(firstFile+i), uint64(i+1), uint32(len(name)), uint32(unix.DT_REG), []byte(name), make([]byte, -len(name)&7))
		if len(list)+len(entry) > room {
			break
		}
		list = append(list, entry...)
	}
	return list
}
