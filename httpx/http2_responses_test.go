package httpx_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/net/http2"
)

// These methods write a stream's frames as HTTP/1.1, and fail for what RFC 9113 forbids in a response.

var connectionFields = []string{"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}

// streamErrorField marks a response that stands for a reset.
const streamErrorField = "Stream-Error"

// receiveHead adds "Connection: close" if the server has sent GOAWAY.
func (st *http2Stream) receiveHead(f *http2.MetaHeadersFrame, goingAway bool) error {
	status, err := strconv.Atoi(f.PseudoValue("status"))
	if err != nil || st.answered || f.Truncated {
		return fmt.Errorf("unexpected head %v", f.Fields)
	}
	length := int64(-1)
	fmt.Fprintf(&st.text, "HTTP/2.0 %d %s\r\n", status, http.StatusText(status))
	for _, field := range f.RegularFields() {
		if slices.Contains(connectionFields, field.Name) {
			return fmt.Errorf("the response has %v", field)
		}
		if field.Name == "content-length" {
			if length, err = strconv.ParseInt(field.Value, 10, 64); err != nil {
				return err
			}
		}
		fmt.Fprintf(&st.text, "%s: %s\r\n", field.Name, field.Value)
	}
	st.answered = status >= http.StatusOK
	if st.answered && st.method != http.MethodHead && status != http.StatusNoContent && status != http.StatusNotModified {
		st.chunked, st.remaining = length < 0, max(length, 0)
	}
	if st.chunked {
		st.text.WriteString("Transfer-Encoding: chunked\r\n")
	}
	if goingAway {
		st.text.WriteString("Connection: close\r\n")
	}
	st.text.WriteString("\r\n")
	return nil
}

func (st *http2Stream) receiveData(data []byte) error {
	st.uncounted += len(data)
	switch {
	case !st.answered:
		return errors.New("DATA came before the head")
	case st.uncounted > http2Window:
		return errors.New("DATA exceeds the stream's window")
	case st.chunked && len(data) > 0:
		fmt.Fprintf(&st.text, "%x\r\n%s\r\n", len(data), data)
	case int64(len(data)) > st.remaining:
		return errors.New("DATA exceeds the response's length")
	default:
		st.remaining -= int64(len(data))
		st.text.Write(data)
	}
	return nil
}

func (st *http2Stream) receiveEnd() error {
	if !st.answered || st.remaining > 0 {
		return fmt.Errorf("END_STREAM came before the head, or %d bytes early", st.remaining)
	}
	if st.chunked {
		st.text.WriteString("0\r\n\r\n")
	}
	st.ended = true
	return nil
}

// receiveReset writes 400 for PROTOCOL_ERROR, which is how HTTP/2 refuses a malformed request (section 8.1.1).
func (st *http2Stream) receiveReset(code http2.ErrCode) {
	if st.answered || code != http2.ErrCodeProtocol {
		st.err = http2.StreamError{StreamID: st.id, Code: code}
		return
	}
	fmt.Fprintf(&st.text, "HTTP/2.0 400 Bad Request\r\n%s: %v\r\nContent-Length: 0\r\n\r\n", streamErrorField, code)
	st.ended = true
}

// readable holds back a response's last byte until END_STREAM, so that none passes for whole without it.
func (st *http2Stream) readable() int {
	if st.answered && !st.chunked && st.remaining == 0 && !st.ended {
		return max(st.text.Len()-1, 0)
	}
	return st.text.Len()
}
