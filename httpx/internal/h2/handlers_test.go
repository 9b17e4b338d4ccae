package h2_test

import (
	"net/http"
	"sync"
	"testing"
)

func TestAHandlersTEIsDropped(t *testing.T) {
	servePlain(t, route(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("TE", "gzip") }), func(t *testing.T, f *fixture) {
		if s := f.dial(openWindow).get("/h").is("200", ""); s.fields["te"] != "" {
			t.Errorf("the fields are %v", s.fields)
		}
	})
}

func TestAClosedStreamIsNotResetWhenItsHandlerFails(t *testing.T) {
	var signals sync.Map // Each subtest has a channel, by its name.
	servePlain(t, route(func(w http.ResponseWriter, r *http.Request) {
		fail, _ := signals.Load(r.Header.Get("Test"))
		w.WriteHeader(http.StatusNoContent)
		_ = http.NewResponseController(w).Flush()
		<-fail.(chan struct{})
		panic(http.ErrAbortHandler)
	}), func(t *testing.T, f *fixture) {
		c, fail := f.dial(openWindow), make(chan struct{})
		signals.Store(t.Name(), fail)
		s := c.get("/h", "test: "+t.Name()).is("204", "")
		close(fail)
		f.awaitStreams(0)
		c.roundTrip()
		if s.wasReset {
			t.Errorf("the closed stream was reset with %v", s.code)
		}
	})
}
