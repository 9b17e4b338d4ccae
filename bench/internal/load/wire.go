package load

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/ringserve/ringserve/bench/internal/content"
)

// A target is a Target with its request ready to send.
type target struct {
	Target
	seed    content.Seed
	request []byte // The request, repeated Depth times.
}

func prepare(g Group, host string) []target {
	targets := make([]target, len(g.Targets))
	for i, t := range g.Targets {
		seed := content.Of(t.Path)
		request := []byte("GET " + t.Path + " HTTP/1.1\r\nHost: " + host + "\r\n")
		if g.Upload {
			request = fmt.Appendf(nil, "PUT %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", t.Path, host, t.Size)
		}
		if t.Length > 0 {
			request = fmt.Appendf(request, "Range: bytes=%d-%d\r\n", t.Start, t.Start+t.Length-1)
		}
		if g.Close {
			request = append(request, "Connection: close\r\n"...)
		}
		request = append(request, "\r\n"...)
		if g.Echo {
			request = make([]byte, t.Size)
			seed.Fill(request, 0)
		}
		targets[i] = target{t, seed, bytes.Repeat(request, max(g.Depth, 1))}
	}
	return targets
}

// wantedStatus returns the status of a good answer to the request for t.
func (g *Group) wantedStatus(t *target) string {
	switch {
	case g.Upload:
		return "201"
	case g.Range > 0 || t.Length > 0:
		return "206"
	}
	return "200"
}

// A head is a response's status line and fields.
type head struct {
	text    []byte
	length  int64
	want    string // The status that it was expected to have.
	closing bool
	fault   string
}

func (h *head) parse(text []byte, want string) {
	*h = head{text: append(h.text[:0], text...), length: -1, want: want}
	if len(text) < len("HTTP/1.1 200") || !bytes.HasPrefix(text, []byte("HTTP/1.")) {
		h.fault = malformed
		return
	}
	if status := text[9:12]; string(status) != want {
		h.fault = wrongStatus + " " + strconv.Quote(string(status))
		return
	}
	h.closing = text[7] == '0'
	for line := range bytes.Lines(text) {
		if line[0]|0x20 != 'c' {
			continue
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case bytes.EqualFold(name, []byte("Content-Length")):
			if n, err := strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 64); err == nil {
				h.length = n
			}
		case bytes.EqualFold(name, []byte("Connection")):
			h.closing = bytes.EqualFold(bytes.TrimSpace(value), []byte("close"))
		}
	}
	if h.length < 0 {
		h.fault = noLength
	}
}
