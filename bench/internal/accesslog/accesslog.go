// Package accesslog reads the requests of an access log, in the combined format or as JSON, and
// accounts for the lines that cannot be played again.
package accesslog

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine    = 64 << 10
	maxLines   = 1_000_000
	namedLines = 5 // So many line numbers are given for each reason.
	maxReasons = 20
)

// A Request is a GET that was answered with a file or a part of one.
type Request struct {
	Line    int
	Client  string
	Path    string // It is decoded and clean, and names a folder's index.html.
	Bytes   int64
	Partial bool  // The status was 206.
	Start   int64 // Where the range began, or -1 if the log does not say.
}

// A Log is the usable requests, and a record of the other lines.
type Log struct {
	Requests  []Request
	unused    map[string][]int // The line numbers for each reason.
	truncated bool
}

// Read reads a log, which is compressed if its name ends in .gz.
func Read(name string) (*Log, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var source io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		source, err = gzip.NewReader(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	log := &Log{unused: map[string][]int{}}
	lines := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxLine)
	for number := 1; ; number++ {
		line, tooLong, err := lines.ReadLine()
		for more := tooLong; more && err == nil; {
			_, more, err = lines.ReadLine()
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s, line %d: %w", name, number, err)
		case tooLong:
			log.Skip(number, "longer than 64 KiB")
		case err != nil || number > maxLines:
			log.truncated = err == nil
			return log, nil
		default:
			log.add(number, strings.TrimSpace(string(line)))
		}
	}
}

func (l *Log) add(number int, line string) {
	if line == "" {
		return
	}
	r, err := parseLine(line)
	if err != nil {
		l.Skip(number, err.Error())
		return
	}
	r.Line = number
	l.Requests = append(l.Requests, r)
}

// Skip records why a line cannot be used.
func (l *Log) Skip(line int, reason string) {
	if l.unused[reason] == nil && len(l.unused) >= maxReasons {
		reason = "other reasons"
	}
	l.unused[reason] = append(l.unused[reason], line)
}

// Unused describes the lines that were skipped, the commonest reason first.
func (l *Log) Unused() (notes []string) {
	reasons := slices.Sorted(maps.Keys(l.unused))
	slices.SortStableFunc(reasons, func(a, b string) int { return cmp.Compare(len(l.unused[b]), len(l.unused[a])) })
	for _, reason := range reasons {
		lines := l.unused[reason]
		var named []string
		for _, line := range lines[:min(len(lines), namedLines)] {
			named = append(named, strconv.Itoa(line))
		}
		if len(lines) > namedLines {
			named = append(named, "…")
		}
		noun := "lines"
		if len(lines) == 1 {
			noun = "line"
		}
		notes = append(notes, fmt.Sprintf("%d %s not used: %s (%s %s)", len(lines), noun, reason, noun, strings.Join(named, ", ")))
	}
	if l.truncated {
		notes = append(notes, fmt.Sprintf("only the first %d lines were read", maxLines))
	}
	return notes
}
