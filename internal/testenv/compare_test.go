package testenv

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestCompareFindsEveryDifference(t *testing.T) {
	for stream, want := range map[string]struct {
		equal, prefix bool
		text          string
	}{
		"abcd":  {true, true, `4 bytes, want 4; from byte 4 it is "", want ""`},
		"":      {false, true, `0 bytes, want 4; from byte 0 it is "", want "abcd"`},
		"abc":   {false, true, `3 bytes, want 4; from byte 3 it is "", want "d"`},
		"abcde": {false, false, `5 bytes, want 4; from byte 4 it is "e", want ""`},
		"aXcd":  {false, false, `4 bytes, want 4; from byte 1 it is "Xcd", want "bcd"`},
		"aXbcd": {false, false, `5 bytes, want 4; from byte 1 it is "Xbcd", want "bcd"`},
	} {
		for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			got, err := Compare(split(strings.NewReader(stream)), "abcd")
			if err != nil || got.Equal() != want.equal || got.IsPrefix() != want.prefix || got.String() != want.text {
				t.Errorf("%q: equal %v, prefix %v, error %v: %v", stream, got.Equal(), got.IsPrefix(), err, got)
			}
		}
	}
}

func TestCompareReturnsTheErrorOfACutStream(t *testing.T) {
	got, err := Compare(io.MultiReader(strings.NewReader("ab"), iotest.ErrReader(io.ErrUnexpectedEOF)), "abcd")
	if !errors.Is(err, io.ErrUnexpectedEOF) || !got.IsPrefix() || got.Equal() {
		t.Errorf("error %v: %v", err, got)
	}
}
