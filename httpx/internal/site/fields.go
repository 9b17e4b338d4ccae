package site

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// reservedFields describe the message or the file, so a second value would break clients.
var reservedFields = []string{
	"Accept-Ranges", "Connection", "Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Date",
	"Etag", "Keep-Alive", "Last-Modified", "Location", "Trailer", "Transfer-Encoding", "Upgrade",
}

// A field replaces those of its name from shorter prefixes. Without values it only removes them.
type field struct {
	name   string
	values []string
}

func newFields(header http.Header) (fields []field, err error) {
	for _, key := range slices.Sorted(maps.Keys(header)) {
		f, err := newField(http.CanonicalHeaderKey(key), header[key])
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func newField(name string, values []string) (field, error) {
	if slices.Contains(reservedFields, name) {
		return field{}, fmt.Errorf("the header %s is the server's own to set", name)
	}
	f := field{name: name}
	for _, value := range values {
		if !parse.ValidField(name, value) {
			return field{}, fmt.Errorf("the header %q has a character that HTTP does not allow there", name+": "+value)
		}
		value = strings.Trim(value, " \t") // HTTP/2 allows neither at an end.
		if value != "" {
			f.values = append(f.values, value)
		}
	}
	return f, nil
}

// replaceFields applies the fields of one rule to those of the rules before it.
func replaceFields(fields []message.Field, later []field) []message.Field {
	for _, f := range later {
		fields = slices.DeleteFunc(fields, func(old message.Field) bool { return old.Name == f.name })
		for _, value := range f.values {
			fields = append(fields, message.Field{Name: f.name, Value: value})
		}
	}
	return fields
}
