package archive

import (
	"errors"
	"testing"

	"github.com/ringserve/ringserve/httpx/internal/folder"
)

func TestLimits(t *testing.T) {
	a := New(Tar, "top", nil)
	for i := range maxMembers + 1 {
		if _, err := a.Add(Top, &folder.Entry{Name: "a"}); errors.Is(err, ErrTooMany) != (i == maxMembers) {
			t.Fatalf("member %d: %v", i, err)
		}
	}
	a, huge := New(Tar, "top", nil), &folder.Entry{Name: "sparse"}
	huge.Size = 1<<63 - 1
	if _, err := a.Add(Top, huge); err != nil || a.Finish(func() error { return nil }) == nil {
		t.Errorf("the size is %d, error %v", a.Size(), err)
	}
}
