package accounts

import (
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
)

func TestLocalTarget(t *testing.T) {
	for next, want := range map[string]string{
		"/a%20b/?tar": "/a%20b/?tar", "": "/", "http://127.0.0.2/": "/", "//127.0.0.2": "/", "javascript:1": "/", " //127.0.0.2": "/",
		`/\127.0.0.2`: "/%5C127.0.0.2", "/\t/127.0.0.2": "/%09/127.0.0.2", "/é\r\nA: b": "/%C3%A9%0D%0AA:%20b",
	} {
		if got := localTarget("", next); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestAnAnonymousRequestNeedsNoDatabase(t *testing.T) {
	gate := &Gate{store: &store.Store{}} // Any use of it, or of the throttle, would panic.
	r, w := httptest.NewRequest(http.MethodGet, "/a", nil), httptest.NewRecorder()
	_, refused := gate.Authorize(r)
	refused.ServeHTTP(w, r)
	if w.Code != http.StatusUnauthorized {
		t.Errorf("got %d", w.Code)
	}
}

func TestTheCacheSharesOneCheckAndGoesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m credentialCache
		var checks atomic.Int32
		check := func(stale string) (string, error) {
			checks.Add(1)
			time.Sleep(freshFor / 2)
			return stale + "+", nil
		}
		for range 16 {
			go m.get("key", check) //nolint:errcheck // check cannot fail.
		}
		if got, _ := m.get("key", check); got != "+" || checks.Load() != 1 {
			t.Errorf("got %q after %d checks", got, checks.Load())
		}
		time.Sleep(freshFor / 2)
		if got, _ := m.get("key", check); got != "++" {
			t.Errorf("a stale value gives %q", got)
		}
	})
}

// A deadlineRecorder passes a read deadline on to the request's body.
type deadlineRecorder struct {
	*httptest.ResponseRecorder
	body net.Conn
}

func (w deadlineRecorder) SetReadDeadline(t time.Time) error { return w.body.SetReadDeadline(t) }

func TestFormsThatNeverArriveAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		login, statuses := New(nil, false).Routes()[SignInPath], make(chan int)
		for range maxFormsReading + 2 {
			go func() {
				body, sender := net.Pipe()
				defer sender.Close()
				w := deadlineRecorder{httptest.NewRecorder(), body}
				login.ServeHTTP(w, httptest.NewRequest(http.MethodPost, SignInPath, body))
				statuses <- w.Code
			}()
		}
		got := map[int]int{}
		for range maxFormsReading + 2 {
			got[<-statuses]++
		}
		if !maps.Equal(got, map[int]int{408: maxFormsReading, 503: 2}) {
			t.Errorf("the statuses are %v", got)
		}
	})
}

func TestTheCookieIsSecureOverTLS(t *testing.T) {
	w := httptest.NewRecorder()
	setCookie(w, httptest.NewRequest(http.MethodPost, "https://127.0.0.1/", nil), "token", time.Hour)
	if !w.Result().Cookies()[0].Secure {
		t.Errorf("got %v", w.Header())
	}
}

func TestACheckThatPanicsAdmitsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m credentialCache
		go func() {
			defer func() { _ = recover() }()
			_, _ = m.get("key", func(string) (string, error) {
				time.Sleep(freshFor / 2)
				panic("a bug")
			})
		}()
		synctest.Wait()
		refuse := func(string) (string, error) { return "", errBadCredentials }
		if _, err := m.get("key", refuse); err == nil {
			t.Error("a request that shared the check is admitted")
		}
		if _, err := m.get("key", refuse); !errors.Is(err, errBadCredentials) {
			t.Errorf("a later request gets %v, and no check of its own", err)
		}
	})
}
