package proxyproto

import (
	"errors"
	"strings"
	"testing"
)

const ports = "\x04\xd2\x00\x50"

var headers = map[string]string{
	"PROXY TCP4 192.0.2.1 192.0.2.2 1234 80\r\n":                                      "192.0.2.1:1234",
	"PROXY TCP6 2001:DB8::1 ::1 65535 443\r\n":                                        "[2001:db8::1]:65535",
	"PROXY TCP6 ::ffff:192.0.2.1 ::1 1 2\r\n":                                         "192.0.2.1:1",
	"PROXY UNKNOWN\r\n":                                                               "invalid AddrPort",
	"PROXY UNKNOWN anything at all\r\n":                                               "invalid AddrPort",
	binarySignature + "\x21\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02" + ports:      "192.0.2.1:1234",
	binarySignature + "\x21\x11\x00\x0f\xc0\x00\x02\x01abcd" + ports + "\x04\x00\x00": "192.0.2.1:1234",
	binarySignature + "\x21\x21\x00\x24\x20\x01" + strings.Repeat("\x00", 30) + ports: "[2001::]:1234",
	binarySignature + "\x20\x00\x00\x00":                                              "invalid AddrPort",
	binarySignature + "\x20\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02" + ports:      "invalid AddrPort",
}

func TestHeadersSplitAtAnyByte(t *testing.T) {
	for header, want := range headers {
		for n := range len(header) {
			if _, length, err := Parse([]byte(header[:n]), 100); length != 0 || err != nil {
				t.Errorf("%q: length %d, error %v", header[:n], length, err)
			}
		}
		if client, length, err := Parse([]byte(header+"GET /\r\n"), 100); client.String() != want || length != len(header) || err != nil {
			t.Errorf("%q: %v, length %d, error %v", header, client, length, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for input, want := range map[string]error{
		"GET / HTTP/1.1\r\n":                     errMissing,
		"\x16\x03":                               errMissing,
		"PROXY \r\n":                             errMalformed,
		"PROXY TCP4 ::1 ::1 1 2\r\n":             errMalformed,
		"PROXY TCP6 fe80::1%eth0 ::1 1 2\r\n":    errMalformed,
		"PROXY TCP4 1.2.3.4 1.2.3.4 1 65536\r\n": errMalformed,
		"PROXY TCP4 1.2.3.4 1.2.3.4 1\r\n":       errMalformed,
		"PROXY " + strings.Repeat("x", 101):      errTooLong,
		binarySignature + "\x11\x11\x00\x00":     errMalformed,
		binarySignature + "\x21\x11\x00\x01x":    errMalformed,
		binarySignature + "\x21\x11\xff\xff":     errTooLong,
	} {
		if _, _, err := Parse([]byte(input), 100); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", input, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for header := range headers {
		f.Add([]byte(header))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		client, length, err := Parse(input, 200)
		if length > min(len(input), 200) || length == 0 && client.IsValid() || length == 0 && err == nil && len(input) >= 200 {
			t.Errorf("%v, length %d, error %v", client, length, err)
		}
	})
}
