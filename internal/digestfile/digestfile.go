// Package digestfile checks and repairs a file of digests so that lines can be appended to it. The
// command checks the file at start-up, and httpx before each write.
package digestfile

import (
	"errors"
	"io"
	"os"
	"strings"
)

// FirstLine names the format and its version.
const FirstLine = "ringserve-digests 1\n"

// ErrUnknown is for a file that holds something else. Such a file is never written to.
var ErrUnknown = errors.New("it is not a file of digests that this release knows")

// Check returns what the file lacks before a line can be appended: all or some of its
// first line, or the end of a line whose write was cut short.
func Check(file *os.File) (lacking string, err error) {
	first := make([]byte, len(FirstLine))
	n, err := file.ReadAt(first, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	rest, known := strings.CutPrefix(FirstLine, string(first[:n]))
	if !known {
		return "", ErrUnknown
	}
	if rest != "" {
		return rest, nil
	}
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err != nil || last[0] == '\n' {
		return "", err
	}
	return "\n", nil
}

// Complete appends what Check finds lacking.
func Complete(file *os.File) error {
	lacking, err := Check(file)
	if lacking != "" {
		_, err = file.WriteString(lacking)
	}
	return err
}
