package ring_test

import (
	"io"
	"os"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestExamples(t *testing.T) {
	testenv.Ring(t)

	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	stdout := os.Stdout
	os.Stdout = write
	Example()
	ExampleNew()
	os.Stdout = stdout
	write.Close()

	const want = "hello\nroom for 256 entries\n"
	if got, err := io.ReadAll(read); err != nil || string(got) != want {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}
