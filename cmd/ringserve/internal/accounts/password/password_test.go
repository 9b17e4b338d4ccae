package password

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/bcrypt"
)

func TestRules(t *testing.T) {
	for password, fit := range map[string]bool{
		"12345678": true, " spaces ": true, strings.Repeat("é", 36): true,
		"1234567": false, "éééé": false, strings.Repeat("a", 73): false, "12345678\x00": false,
	} {
		if err := Check(password); (err == nil) != fit {
			t.Errorf("%q gives %v", password, err)
		}
	}
}

func TestOnlyThePasswordItselfMatches(t *testing.T) {
	longest := strings.Repeat("a", maxBytes)
	hash, err := Hash(longest)
	if err != nil || !Matches(hash, longest) || Matches(hash, longest+"b") || Matches("", "") {
		t.Errorf("the hash %q matches wrongly, error %v", hash, err)
	}
}

func TestTheDecoyIsAsSlowAsAHash(t *testing.T) {
	got, _ := bcrypt.Cost([]byte(dummyHash))
	if err := bcrypt.CompareHashAndPassword([]byte(dummyHash), nil); got != cost || !errors.Is(err, bcrypt.ErrMismatchedHashAndPassword) {
		t.Errorf("it has cost %d, and gives %v", got, err)
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, began, finish, results := NewQueue(2, 3), make(chan bool, 9), make(chan bool), make(chan error, 9)
		for range 9 {
			go func() { results <- queue.Do(func() { began <- true; <-finish }) }()
		}
		synctest.Wait()
		if len(began) != 2 || len(results) != 4 || !errors.Is(<-results, ErrBusy) {
			t.Errorf("%d run, and %d were refused", len(began), len(results))
		}
		close(finish)
		synctest.Wait()
		if len(began) != 5 {
			t.Errorf("%d ran in all", len(began))
		}
	})
}
