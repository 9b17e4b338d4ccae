package site

import (
	"slices"
	"testing"
)

func TestARulesHeaderHasNoSpaceAtEitherEnd(t *testing.T) {
	f, err := newField("Note", []string{" a b\t", " "})
	if err != nil || !slices.Equal(f.values, []string{"a b"}) {
		t.Errorf("the values are %q, with %v", f.values, err)
	}
}
