package throttle

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// expectTries checks how many tries are left, by using them up.
func expectTries(t *testing.T, want int, wait time.Duration, try func(i int) (func(), error)) {
	t.Helper()
	for i := 0; i <= want; i++ {
		if _, err := try(i); i < want && err != nil || i == want && !errors.Is(err, Error{wait}) {
			t.Fatalf("try %d gives %#v; want %d tries, and then a wait of %v", i+1, err, want, wait)
		}
	}
}

func TestAClientIsLimitedOverAllNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		for range 50 {
			undo, _ := l.Guess("client", "right")
			undo()
		}
		guess := func(i int) (func(), error) { return l.Guess("client", fmt.Sprint(i)) }
		expectTries(t, 10, 6*time.Second, guess)
		time.Sleep(12 * time.Second)
		expectTries(t, 2, 6*time.Second, guess)
	})
}

func TestUnknownClientsSlowEachOtherButNotTheOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		for i := range 100 {
			_, _ = l.Guess(fmt.Sprint(i), "ada")
		}
		expectTries(t, 2, 30*time.Second, func(int) (func(), error) { return l.Guess("stranger", "ada") })
		if err := l.MayGuess("owner", "ada"); err != nil {
			t.Error(err)
		}
	})
}

func TestRegistrations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		expectTries(t, 5, 10*time.Minute, func(int) (func(), error) { return l.Register("client") })
		expectTries(t, 95, 30*time.Second, func(i int) (func(), error) { return l.Register(fmt.Sprint(i)) })
	})
}

func TestAFloodNeitherGrowsATableNorResetsThrottledKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := newTable(2, time.Minute)
		table.take("guilty")
		table.take("guilty")
		for i := range 5 * maxKeys {
			table.take(fmt.Sprint(i))
		}
		if len(table.fullAt) != maxKeys || table.wait("guilty") == 0 {
			t.Errorf("there are %d keys, and the wait is %v", len(table.fullAt), table.wait("guilty"))
		}
	})
}

func TestClient(t *testing.T) {
	for remote, want := range map[string]string{
		"192.0.2.1:5": "192.0.2.1/32", "[::ffff:192.0.2.1]:0": "192.0.2.1/32", "[2001:db8:0:1:2::3]:5": "2001:db8:0:1::/64", "@": "local",
	} {
		if got := Client(remote); got != want {
			t.Errorf("%s is %s, want %s", remote, got, want)
		}
	}
}
