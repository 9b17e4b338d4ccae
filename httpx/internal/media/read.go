package media

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxFile is some fifty times Debian's /etc/mime.types.
const maxFile = 4 << 20

// wordPattern matches a comment, a quoted word, a mark or a bare word. A bare
// type keeps its parameters, as in text/plain; charset=koi8-r.
var wordPattern = regexp.MustCompile(`#.*|"[^"]*"|'[^']*'|[{};]|[^\s\pZ{};,#]+(?:\s*;\s*[\w-]+=(?:"[^"]*"|[^\s\pZ{};,#]+))*`)

// Read reads a mime.types file, for [NewTable]. Each line holds a type and then
// its extensions; or, in nginx's form, the entries stand in "types { }" and end
// at semicolons. Where an extension is given twice, the later entry wins.
func Read(r io.Reader) (map[string]string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("larger than %d MiB: is this a mime.types file?", maxFile>>20)
	}
	// Files that were joined have byte-order marks in the middle too.
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	file := typesFile{types: make(map[string]string)}
	for line := range strings.Lines(text) {
		file.line++
		if err := file.readLine(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", file.line, err)
		}
	}
	if file.block != 0 {
		return nil, fmt.Errorf(`line %d: "types" needs a "{" and a closing "}"`, file.block)
	}
	return file.types, nil
}

// typesFile is a file being read.
type typesFile struct {
	types   map[string]string
	line    int
	block   int    // The line of the "types" that is still open, or 0.
	current string // The type whose extensions are being read, if any.
}

func (f *typesFile) readLine(line string) error {
	if strings.Contains(line, "\x00") {
		return errors.New("holds a NUL byte, as UTF-16 does: save the file as UTF-8")
	}
	for _, word := range wordPattern.FindAllString(line, -1) {
		if err := f.readWord(word); err != nil {
			return err
		}
	}
	if f.block == 0 {
		f.current = ""
	}
	return nil
}

func (f *typesFile) readWord(word string) error {
	switch {
	case word[0] == '#', word == "{" && f.block != 0 && f.current == "":
	case word == ";":
		f.current = ""
	case word == "}" && f.block != 0:
		f.block, f.current = 0, ""
	case f.current != "":
		extension, err := normalExtension(unquote(word))
		if err != nil && f.block != 0 {
			return fmt.Errorf("%w; is a semicolon missing before it?", err)
		}
		if err != nil {
			return err
		}
		f.types[extension] = f.current
	case strings.EqualFold(word, "types") && f.block == 0:
		f.block = f.line
	default:
		f.current = unquote(word)
		if _, err := Describe(f.current); err != nil {
			return fmt.Errorf("%w; write the type, then its extensions", err)
		}
		if !strings.Contains(f.current, ";") { // A parameter's value may be case-sensitive.
			f.current = strings.ToLower(f.current)
		}
	}
	return nil
}

func unquote(word string) string {
	if n := len(word); n > 2 && word[0] == word[n-1] && (word[0] == '"' || word[0] == '\'') {
		return word[1 : n-1]
	}
	return word
}
