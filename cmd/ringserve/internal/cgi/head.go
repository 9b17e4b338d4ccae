package cgi

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/internal/authz"
)

const maxHead = 32 << 10

var (
	fieldLine   = regexp.MustCompile("^([-!#$%&'*+.^_`|~0-9A-Za-z]+):([^\x00-\x08\x0a-\x1f\x7f]*)$")
	finalStatus = regexp.MustCompile(`^[2-5]\d\d(\s|$)`)
)

// A head is what a program writes before its body: RFC 3875 section 6.
type head struct {
	status int
	fields http.Header
	length int64 // Its Content-Length, or math.MaxInt64 if it has none.
}

// readHead reads and checks a head. The reader's buffer must hold maxHead bytes.
func readHead(output *bufio.Reader) (head, error) {
	fields := http.Header{}
	for size := 0; ; {
		raw, err := output.ReadSlice('\n')
		size += len(raw)
		if size > maxHead || errors.Is(err, bufio.ErrBufferFull) {
			return head{}, fmt.Errorf("it is longer than %d bytes", maxHead)
		}
		if err != nil {
			return head{}, errors.New("the output ends before an empty line")
		}
		line := strings.TrimSuffix(string(raw[:len(raw)-1]), "\r")
		if line == "" {
			return interpret(fields)
		}
		parts := fieldLine.FindStringSubmatch(line)
		if parts == nil {
			return head{}, fmt.Errorf("%.80q is not a field", line)
		}
		if value := strings.Trim(parts[2], " \t"); value != "" { // An empty field counts as not sent.
			fields.Add(parts[1], value)
		}
	}
}

func interpret(fields http.Header) (head, error) {
	for _, name := range []string{"Status", "Location", "Content-Type", "Content-Length"} {
		if len(fields[name]) > 1 {
			return head{}, fmt.Errorf("it has %s twice", name)
		}
	}
	h := head{status: http.StatusOK, fields: fields, length: math.MaxInt64}
	switch status := fields.Get("Status"); {
	case finalStatus.MatchString(status):
		h.status, _ = strconv.Atoi(status[:3])
	case status != "":
		return head{}, fmt.Errorf("%.80q is not a status from 200 to 599", status)
	case fields.Get("Location") != "":
		h.status = http.StatusFound // A local path is redirected too, so that every access rule applies to it.
	case fields.Get("Content-Type") == "" && fields.Get(authz.AccelRedirect) == "":
		return head{}, errors.New("it has no Content-Type, Location or Status")
	}
	delete(fields, "Status")
	dropHopByHop(fields)
	if text := fields.Get("Content-Length"); text != "" {
		length, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return head{}, fmt.Errorf("%.80q is not a length", text)
		}
		h.length = int64(length)
	}
	return h, nil
}

// dropHopByHop removes the fields that are about one connection: RFC 9110 section 7.6.1.
func dropHopByHop(fields http.Header) {
	for name := range strings.SplitSeq(strings.Join(fields["Connection"], ","), ",") {
		fields.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{
		"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		delete(fields, name)
	}
}

func (h head) send(w http.ResponseWriter) {
	w.Header()["Content-Type"] = nil // Section 6.3.1: the server does not guess one.
	maps.Copy(w.Header(), h.fields)
	w.WriteHeader(h.status)
}

// maxBody returns how many bytes of body may follow.
func (h head) maxBody() int64 {
	if h.status == http.StatusNoContent || h.status == http.StatusNotModified {
		return 0
	}
	return h.length
}
