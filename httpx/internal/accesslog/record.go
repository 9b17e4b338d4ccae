package accesslog

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// An Entry is one answered request.
type Entry struct {
	Output   int        // An index of the log's outputs.
	Client   netip.Addr // Invalid for a Unix socket.
	Time     time.Time
	Duration time.Duration
	Request  *parse.Request // May be partly parsed, or nil.
	User     string
	Status   int
	Bytes    int64
}

// A client's text is cut at these lengths, so that a few requests cannot fill a queue.
const (
	maxLine  = parse.MaxTarget + 64
	maxField = 1 << 10
	maxUser  = 128
	// maxRecord has room to spare for the numbers, the address and the lengths.
	maxRecord = maxLine + 3*maxField + maxUser + 64
)

// A record is an entry as the writer reads it from a queue. Formatting and
// escaping are left until then, to keep them off the loop.
type record struct {
	output                               int
	client                               netip.Addr
	unixMilli                            int64
	duration                             time.Duration
	status                               int
	bytes                                int64
	line, host, referer, userAgent, user []byte
}

var (
	byteOrder = binary.LittleEndian
	noRequest parse.Request
)

func appendRecord(dst []byte, e *Entry) []byte {
	dst = byteOrder.AppendUint64(dst, uint64(e.Time.UnixMilli()))
	dst = byteOrder.AppendUint64(dst, uint64(e.Duration))
	dst = byteOrder.AppendUint64(dst, uint64(e.Bytes))
	dst = byteOrder.AppendUint16(dst, uint16(e.Status))
	dst = byteOrder.AppendUint32(dst, uint32(e.Output))
	address := e.Client.As16()
	dst = appendText(dst, address[len(address)-e.Client.BitLen()/8:], len(address))
	r := e.Request
	if r == nil {
		r = &noRequest
	}
	dst = appendText(dst, r.Line, maxLine)
	dst = appendText(dst, r.Host, maxField)
	dst = appendText(dst, r.Referer, maxField)
	dst = appendText(dst, []byte(e.User), maxUser)
	return appendText(dst, r.UserAgent, maxField)
}

func appendText(dst, text []byte, limit int) []byte {
	text = text[:min(len(text), limit)]
	return append(byteOrder.AppendUint16(dst, uint16(len(text))), text...)
}

// read fills r with views of the record at the start of src, and returns its size.
func (r *record) read(src []byte) (size int) {
	r.unixMilli = int64(byteOrder.Uint64(src))
	r.duration = time.Duration(byteOrder.Uint64(src[8:]))
	r.bytes = int64(byteOrder.Uint64(src[16:]))
	r.status = int(byteOrder.Uint16(src[24:]))
	r.output = int(byteOrder.Uint32(src[26:]))
	address, rest := cutText(src[30:])
	r.client, _ = netip.AddrFromSlice(address)
	r.client = r.client.Unmap()
	r.line, rest = cutText(rest)
	r.host, rest = cutText(rest)
	r.referer, rest = cutText(rest)
	r.user, rest = cutText(rest)
	r.userAgent, rest = cutText(rest)
	return len(src) - len(rest)
}

func cutText(src []byte) (text, rest []byte) {
	end := 2 + int(byteOrder.Uint16(src))
	return src[2:end], src[end:]
}
