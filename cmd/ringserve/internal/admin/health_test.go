package admin

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestHealthFailsWhileALoopIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pings atomic.Int32
		released := make(chan struct{})
		s := New(nil, func() { pings.Add(1); <-released }, func() []string { return nil }, nil, nil)
		check := func(want int) {
			t.Helper()
			response := httptest.NewRecorder()
			s.health(response, nil)
			if response.Code != want {
				t.Errorf("got %d and %q, want %d", response.Code, response.Body, want)
			}
		}
		check(http.StatusServiceUnavailable)
		check(http.StatusServiceUnavailable)
		if pings.Load() != 1 {
			t.Errorf("%d pings wait for the same loop", pings.Load())
		}
		close(released)
		check(http.StatusOK)
	})
}
