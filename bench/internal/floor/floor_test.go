package floor

import "testing"

func TestRequestsAreFoundAtAnySplit(t *testing.T) {
	const request = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
	two := []byte(request + request)
	r := newReplier(Options{Body: []byte("x")})
	for split := range two {
		r.accepted(3)
		if got := len(r.answer(3, two[:split])) + len(r.answer(3, two[split:])); got != 2*r.size {
			t.Errorf("split at %d: %d bytes, want %d", split, got, 2*r.size)
		}
	}
}
