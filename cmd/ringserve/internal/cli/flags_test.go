package cli

import (
	"slices"
	"testing"
)

// The tests of the binary never take the real default port, which may be in use.
func TestDefaultAddress(t *testing.T) {
	t.Setenv("RINGSERVE_PORT", "")
	t.Setenv("RINGSERVE_LISTEN", "")
	var flags Listening
	if _, err := Parse(&flags, nil, nil); err != nil {
		t.Fatal(err)
	}
	if got := flags.Addresses(); !slices.Equal(got, []string{"127.0.0.1:8080"}) {
		t.Errorf("the default is %q", got)
	}
}
