package parse

import (
	"iter"
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

// Fields yields the name and trimmed value of each field line, as sent. Those of one name are in order.
func (r *Request) Fields() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for name, values := range r.header {
			for _, value := range values {
				if !yield([]byte(name), []byte(value)) {
					return
				}
			}
		}
		for rest := r.fields; len(rest) > 0; {
			var line []byte
			line, rest = cutLine(rest)
			name, value := Cut(line, ':')
			if !yield(name, trim(value)) {
				return
			}
		}
	}
}

// CopyFields returns what Fields yields, in memory of its own.
func (r *Request) CopyFields() []message.Field {
	var text strings.Builder
	text.Grow(len(r.fields))
	// A Builder's earlier strings stay valid as it grows, so the fields share its memory.
	copyOf := func(b []byte) string {
		text.Write(b)
		return text.String()[text.Len()-len(b):]
	}
	var fields []message.Field
	for name, value := range r.Fields() {
		fields = append(fields, message.Field{Name: copyOf(name), Value: copyOf(value)})
	}
	return fields
}

// EachValue calls use with the value of each field that has a name, which is given in lower
// case. It also reads the lines of a head that Parse refused.
func (r *Request) EachValue(lowerName string, use func(value []byte)) {
	if r.header != nil {
		for _, value := range r.header.Values(lowerName) {
			use([]byte(value))
		}
	}
	for rest := r.lines; len(rest) > 0; {
		var line []byte
		line, rest = cutLine(rest)
		name, value := Cut(line, ':')
		if len(name) == 0 {
			return
		}
		if EqualFold(name, lowerName) {
			use(trim(value))
		}
	}
}

// parseFields reads field lines up to the empty line (RFC 9112 section 5). A
// folded line and a space before the colon both fail as a bad name.
func (r *Request) parseFields(lines []byte) (status int) {
	var f framing
	repeated := false
	i := 0
	for lineEnd(lines, i) == 0 {
		colon := skip(lines, i, tokenByte)
		if colon == i || colon == len(lines) || lines[colon] != ':' {
			return http.StatusBadRequest
		}
		end := skipValue(lines, colon+1)
		n := lineEnd(lines, end)
		if n == 0 {
			return http.StatusBadRequest
		}
		name, value := lines[i:colon], trim(lines[colon+1:end])
		i = end + n
		switch kept := r.keptField(name); {
		case kept == nil:
			f.note(name, value)
		case *kept == nil:
			*kept = value
		default:
			repeated = true
		}
	}
	r.fields = lines[:i]
	if repeated {
		r.joinRepeated()
	}
	return f.apply(r)
}

// keptField returns where r keeps the field of that name, or nil.
func (r *Request) keptField(name []byte) *[]byte {
	var field *[]byte
	var spelling string
	switch len(name) {
	case len("range"):
		field, spelling = &r.Range, "range"
	case len("referer"):
		field, spelling = &r.Referer, "referer"
	case len("if-range"):
		field, spelling = &r.IfRange, "if-range"
		if EqualFold(name, "if-match") {
			return &r.IfMatch
		}
	case len("user-agent"):
		field, spelling = &r.UserAgent, "user-agent"
	case len("if-none-match"):
		field, spelling = &r.IfNoneMatch, "if-none-match"
	case len("accept-encoding"):
		field, spelling = &r.AcceptEncoding, "accept-encoding"
	case len("if-modified-since"):
		field, spelling = &r.IfModifiedSince, "if-modified-since"
	case len("if-unmodified-since"):
		field, spelling = &r.IfUnmodifiedSince, "if-unmodified-since"
	}
	if !EqualFold(name, spelling) {
		return nil
	}
	return field
}

// joinRepeated makes one pass for each kept field, so that however the lines
// alternate, the time is linear and scratch holds less than the head.
func (r *Request) joinRepeated() {
	for _, field := range [...]*[]byte{
		&r.Range, &r.IfRange, &r.IfMatch, &r.IfNoneMatch, &r.IfModifiedSince,
		&r.IfUnmodifiedSince, &r.AcceptEncoding, &r.Referer, &r.UserAgent,
	} {
		if *field == nil {
			continue
		}
		start, count := len(r.scratch), 0
		for name, value := range r.Fields() {
			if r.keptField(name) != field {
				continue
			}
			count++
			if count > 1 {
				r.scratch = append(r.scratch, ", "...)
			}
			r.scratch = append(r.scratch, value...)
		}
		if count > 1 {
			*field = r.scratch[start:]
		}
	}
}
