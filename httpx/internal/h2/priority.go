package h2

import (
	"bytes"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// An urgency is from 0, the highest, to 7 (RFC 9218 section 4.1).
type urgency uint8

const defaultUrgency urgency = 3

// parseUrgency reads a Priority field, such as "u=1, i". A value that it does not know leaves the default.
// The parameter "i" changes nothing, since streams of one urgency always take turns.
func parseUrgency(field []byte) urgency {
	result := defaultUrgency
	for len(field) > 0 {
		var member []byte
		member, field = parse.Cut(field, ',')
		member, _ = parse.Cut(member, ';')
		if digit, ok := bytes.CutPrefix(member, []byte("u=")); ok && len(digit) == 1 && digit[0]-'0' < 8 {
			result = urgency(digit[0] - '0')
		}
	}
	return result
}

// An earlyUpdate is the latest PRIORITY_UPDATE that came before its stream's head.
type earlyUpdate struct {
	stream  uint32
	urgency urgency
}

// firstUrgency prefers an earlier update to the request's own Priority field (RFC 9218 section 7).
func (s *session) firstUrgency(id uint32, field []byte) urgency {
	if s.earlyUpdate.stream == id {
		return s.earlyUpdate.urgency
	}
	return parseUrgency(field)
}

// handlePriorityUpdate changes a stream's urgency. An update for a stream that is closed is dropped.
func (s *session) handlePriorityUpdate(f *frame) *connectionError {
	id := readUint31(f.payload)
	if id%2 == 0 {
		return errIdleStream
	}
	if u := parseUrgency(f.payload[4:]); id > s.lastID {
		s.earlyUpdate = earlyUpdate{id, u}
	} else if st, _ := s.find(id); st != nil {
		st.urgency = u
	}
	return nil
}
