// Package proxyproto parses the header in which a load balancer gives its client's address: versions 1
// and 2 of HAProxy's PROXY protocol.
package proxyproto

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

const (
	textSignature   = "PROXY "
	binarySignature = "\r\n\r\n\x00\r\nQUIT\n"

	maxText    = 107 // From section 2.1 of the specification.
	binaryHead = 16
)

var (
	errMissing   = errors.New("it did not begin with a PROXY header")
	errMalformed = errors.New("its PROXY header is malformed")
	errTooLong   = errors.New("its PROXY header is too long")
)

// Parse reads a header of at most limit bytes from the start of input. The length is zero if the
// header is incomplete. The client is not valid if the header gives no address.
func Parse(input []byte, limit int) (client netip.AddrPort, length int, err error) {
	switch {
	case mayBegin(input, textSignature):
		return parseText(input)
	case mayBegin(input, binarySignature):
		return parseBinary(input, limit)
	}
	return client, 0, errMissing
}

func mayBegin(input []byte, signature string) bool {
	n := min(len(input), len(signature))
	return string(input[:n]) == signature[:n]
}

func parseText(input []byte) (client netip.AddrPort, length int, err error) {
	line, _, whole := bytes.Cut(input[:min(len(input), maxText)], []byte("\r\n"))
	if !whole {
		if len(input) >= maxText {
			err = errTooLong
		}
		return client, 0, err
	}
	words := strings.Split(string(line), " ")
	if words[1] == "UNKNOWN" {
		return client, len(line) + 2, nil
	}
	if len(words) != 6 || words[1] != "TCP4" && words[1] != "TCP6" {
		return client, 0, errMalformed
	}
	client, ok := endpoint(words[1], words[2], words[4])
	if _, toOK := endpoint(words[1], words[3], words[5]); !ok || !toOK {
		return netip.AddrPort{}, 0, errMalformed
	}
	return client, len(line) + 2, nil
}

func endpoint(family, addressText, portText string) (netip.AddrPort, bool) {
	address, badAddress := netip.ParseAddr(addressText)
	port, badPort := strconv.ParseUint(portText, 10, 16)
	ok := badAddress == nil && badPort == nil && address.Is4() == (family == "TCP4") && address.Zone() == ""
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), ok
}

func parseBinary(input []byte, limit int) (client netip.AddrPort, length int, err error) {
	const local, proxy, inet, inet6, unix = 0x20, 0x21, 1, 2, 3
	if len(input) < binaryHead {
		return client, 0, nil
	}
	command, family := input[12], input[13]>>4
	length = binaryHead + int(binary.BigEndian.Uint16(input[14:]))
	switch {
	case command != local && command != proxy, command == proxy && family > unix:
		return client, 0, errMalformed
	case length > limit:
		return client, 0, errTooLong
	case len(input) < length:
		return client, 0, nil
	case command == local || family != inet && family != inet6:
		return client, length, nil
	}
	size, block := 4, input[binaryHead:length]
	if family == inet6 {
		size = 16
	}
	if len(block) < 2*size+4 {
		return client, 0, errMalformed
	}
	address, _ := netip.AddrFromSlice(block[:size])
	return netip.AddrPortFrom(address.Unmap(), binary.BigEndian.Uint16(block[2*size:])), length, nil
}
