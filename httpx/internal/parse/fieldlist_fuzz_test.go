package parse

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

type listedField struct{ name, value string }

// FuzzFieldList takes fields as name=value|name=value. Whatever they hold, a request that is accepted
// has those fields and no others, so none can add a line to the head that is assembled.
func FuzzFieldList(f *testing.F) {
	const get = ":method=GET|:scheme=https|:path=/a?b|:authority=host"
	for _, seed := range []string{
		get, get + "|cookie=a=1|range=bytes=0-1|cookie=b=2", get + "|host=HOST|priority=u=1", get + "|host=other",
		get + "|a=b\r\nc: d", get + "|a: b=c", get + "|Upper=x", get + "|a= b", get + "|te=trailers", get + "|te=gzip",
		get + "|transfer-encoding=chunked", get + "|content-length=3", get + "|:path=/", "a=b|" + get, get + "|:status=200",
		get + strings.Repeat("|a=b", maxFields+1), ":method=CONNECT|:authority=host:1", ":method=OPTIONS|:scheme=http|:path=*|host=h",
		":method=GET|:scheme=http|:path=/ HTTP/2.0|host=h", ":method=GET /|:scheme=http|:path=/", ":method=GET|:path=/",
	} {
		f.Add(seed, uint16(1000))
		f.Add(seed, uint16(70))
	}
	f.Fuzz(func(t *testing.T, text string, maxSize uint16) {
		var list FieldList
		var fields []listedField
		for range 2 { // Nothing may be left from the first use.
			list.Reset(int(maxSize))
			fields = nil
			for field := range strings.SplitSeq(text, "|") {
				name, value, _ := strings.Cut(field, "=")
				list.Add(name, value)
				fields = append(fields, listedField{name, value})
			}
		}
		if !list.TooLarge() && list.Malformed() == isWellFormed(fields) {
			t.Fatalf("Malformed is %v", list.Malformed())
		}
		if list.Malformed() {
			return
		}
		var r Request
		head, status := list.Assemble(&r, nil, true)
		switch {
		case len(head) > int(maxSize)+MaxTarget+32:
			t.Fatalf("the head has %d bytes", len(head))
		case bytes.Index(head, []byte("\r\n\r\n")) != len(head)-4 || bytes.Count(head, []byte("\n")) != bytes.Count(head, []byte("\r\n")):
			t.Fatalf("the head is %q", head)
		case list.TooLarge() && status != http.StatusRequestHeaderFieldsTooLarge && status != http.StatusRequestURITooLong:
			t.Fatalf("a list that is too large gave %d", status)
		case status == 0:
			checkAssembled(t, &r, fields)
		}
	})
}

func listedValues(fields []listedField, name string) (values []string) {
	for _, f := range fields {
		if f.name == name {
			values = append(values, f.value)
		}
	}
	return values
}

// isWellFormed follows RFC 9113 sections 8.2, 8.3.1 and 8.5.
func isWellFormed(fields []listedField) bool {
	pseudo := map[string]string{}
	for i, f := range fields {
		authority, hasAuthority := pseudo[":authority"]
		switch {
		case strings.ContainsAny(f.value, "\x00\r\n") || strings.Trim(f.value, " \t") != f.value:
			return false
		case slices.Contains([]string{":method", ":scheme", ":authority", ":path"}, f.name):
			pseudo[f.name] = f.value
			if len(pseudo) != i+1 {
				return false
			}
		case !httpguts.ValidHeaderFieldName(f.name) || f.name != strings.ToLower(f.name),
			slices.Contains([]string{"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}, f.name),
			f.name == "te" && !strings.EqualFold(f.value, "trailers"),
			f.name == "host" && hasAuthority && !strings.EqualFold(f.value, authority):
			return false
		}
	}
	if _, hasAuthority := pseudo[":authority"]; pseudo[":method"] == http.MethodConnect {
		return hasAuthority && len(pseudo) == 2
	}
	path := pseudo[":path"]
	return httpguts.ValidHeaderFieldName(pseudo[":method"]) && pseudo[":scheme"] != "" && (path == "*" || strings.HasPrefix(path, "/"))
}

func checkAssembled(t *testing.T, r *Request, fields []listedField) {
	authority := listedValues(fields, ":authority")
	target := slices.Concat(listedValues(fields, ":path"), authority)[0]
	if string(r.MethodName) != listedValues(fields, ":method")[0] || string(r.Target) != target {
		t.Fatalf("the request line is %q", r.Line)
	}
	var got, want []listedField
	if authority != nil {
		want = append(want, listedField{"host", authority[0]})
	}
	for _, f := range fields {
		if f.name[0] != ':' && f.name != "cookie" && (f.name != "host" || authority == nil) {
			want = append(want, f)
		}
	}
	cookies := listedValues(fields, "cookie")
	if first := slices.IndexFunc(cookies, func(cookie string) bool { return cookie != "" }); first >= 0 {
		want = append(want, listedField{"cookie", strings.TrimSuffix(strings.Join(cookies[first:], "; "), " ")})
	}
	for name, value := range r.Fields() {
		got = append(got, listedField{string(name), string(value)})
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the fields are %q, want %q", got, want)
	}
}
