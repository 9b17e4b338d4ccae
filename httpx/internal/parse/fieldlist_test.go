package parse

import (
	"slices"
	"strings"
	"testing"
)

const listLimit = 32 << 10

// listOf takes fields in the form "name=value".
func listOf(fields ...string) *FieldList {
	l := new(FieldList)
	l.Reset(0)
	l.Add(":unknown", "Reset must forget this.")
	l.Reset(listLimit)
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		l.Add(name, value)
	}
	return l
}

func getWith(more ...string) []string {
	return append([]string{":method=GET", ":scheme=https", ":authority=test", ":path=/a?b"}, more...)
}

func pathOnly(path string) []string {
	return []string{":method=GET", ":scheme=https", ":authority=test", ":path=" + path}
}

func TestFieldListMalformed(t *testing.T) {
	for _, fields := range [][]string{
		nil, getWith()[1:], getWith()[:3], slices.Delete(getWith(), 1, 2),
		getWith(":path=/"), getWith(":status=200"), getWith(":protocol=websocket"), append([]string{"a=b"}, getWith()...),
		pathOnly(""), pathOnly("a"), pathOnly("http://other/"), pathOnly("/ HTTP/1.1\r\nhost: other"),
		append([]string{":method=GET /b"}, getWith()[1:]...),
		{":method=CONNECT"}, {":method=CONNECT", ":authority=test:443", ":path=/"},
		getWith("Upper=a"), getWith("=a"), getWith("a b=c"), getWith("a:b=c"), getWith("é=a"),
		getWith("a=b\rc"), getWith("a=b\nc"), getWith("a=b\x00c"), getWith("a= b"), getWith("a=b\t"), getWith("cookie=a\nb"),
		getWith("connection=close"), getWith("keep-alive=1"), getWith("proxy-connection=close"),
		getWith("transfer-encoding=chunked"), getWith("upgrade=h2c"), getWith("te=gzip"), getWith("host=other"),
	} {
		if !listOf(fields...).Malformed() {
			t.Errorf("%q is not malformed", fields)
		}
	}
}

func TestFieldListStatus(t *testing.T) {
	for _, test := range []struct {
		fields []string
		status int
	}{
		{getWith("te=trailers", "host=TEST", "empty="), 0},
		{[]string{":method=GET", ":scheme=http", ":path=/", "host=test"}, 0},
		{[]string{":method=OPTIONS", ":scheme=http", ":authority=test", ":path=*"}, 0},
		{[]string{":method=GET", ":scheme=http", ":path=/"}, 400},
		{[]string{":method=GET", ":scheme=http", ":authority=user@test", ":path=/"}, 400},
		{pathOnly("/a b"), 400},
		{pathOnly("/a HTTP/1.1"), 400},
		{getWith("a=b\x01"), 400},
		{getWith("content-length=1", "content-length=2"), 400},
		{getWith(slices.Repeat([]string{"a=b"}, maxFields)...), 0},
		{getWith(slices.Repeat([]string{"a=b"}, maxFields+1)...), 431},
		{getWith(slices.Repeat([]string{"cookie=a"}, 3*maxFields)...), 0},
		{getWith("a=" + strings.Repeat("b", listLimit)), 431},
		{pathOnly("/" + strings.Repeat("a", listLimit)), 414},
	} {
		l := listOf(test.fields...)
		if _, status := l.Assemble(new(Request), nil, false); l.Malformed() || status != test.status {
			t.Errorf("%.40q: malformed: %v, status %d, want %d", test.fields, l.Malformed(), status, test.status)
		}
	}
}

func TestFieldListAssemblesARequest(t *testing.T) {
	l := listOf(getWith("cookie=a=1", "priority=u=1", "host=test", "cookie=b=2", "priority=i")...)
	var r Request
	head, status := l.Assemble(&r, nil, true)
	const want = "GET /a?b HTTP/2.0\r\nhost: test\r\npriority: u=1\r\npriority: i\r\ncookie: a=1; b=2\r\n\r\n"
	if string(head) != want || status != 0 || string(r.Host) != "test" || r.Major != 2 || !r.HasBody() {
		t.Errorf("got %q, status %d, %+v", head, status, r)
	}
	if got := strings.Trim(string(l.Priority()), ","); got != "u=1,i" {
		t.Errorf("the priority is %q", got)
	}
	if l.Assemble(&r, nil, false); r.HasBody() {
		t.Error("a request that ends with its head has a body")
	}
}

func TestFieldListStoresNothingBeyondItsLimit(t *testing.T) {
	for _, name := range []string{"a", "cookie", "priority"} {
		l := listOf(getWith(slices.Repeat([]string{name + "=" + strings.Repeat("b", 4000)}, 100)...)...)
		if head, _ := l.Assemble(new(Request), nil, false); !l.TooLarge() || l.Size() < 400_000 || len(head) > listLimit {
			t.Errorf("%s: the size is %d, of which %d bytes are stored", name, l.Size(), len(head))
		}
	}
}

func TestFieldListAsTrailers(t *testing.T) {
	for field, want := range map[string]bool{"checksum=1": true, ":path=/": false, "Checksum=1": false, "connection=close": false} {
		if got := listOf(field).ValidAsTrailers(); got != want {
			t.Errorf("%q: got %v", field, got)
		}
	}
}
