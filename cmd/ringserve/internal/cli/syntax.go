package cli

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

var keyOfLine = regexp.MustCompile(`^[\s\pZ]*([\w-]+)[\s\pZ]*[=:]`)

// explain turns a TOML syntax error into a message with the file, the line and a remedy.
func (d *document) explain(err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	number, column := syntax.Position()
	var line []byte
	if lines := bytes.Split(d.text, []byte("\n")); number <= len(lines) {
		line = lines[number-1]
	}
	where := fmt.Sprintf("%s:%d", d.path, number)
	if key := keyOfLine.FindSubmatch(line); key != nil {
		where += ": " + string(key[1])
	}
	return fmt.Errorf("%s: %s", where, describeSyntax(strings.TrimPrefix(err.Error(), "toml: "), line, min(column-1, len(line))))
}

// describeSyntax replaces the library's message if the error is at a character beyond ASCII,
// because the library takes that character's first byte for a character.
func describeSyntax(message string, line []byte, offset int) string {
	rest := line[offset:]
	column := utf8.RuneCount(line[:offset]) + 1
	if bytes.HasPrefix(rest, []byte(`\`)) && strings.Contains(message, "escape") {
		return fmt.Sprintf("the backslash in column %d begins no escape of TOML; write \\\\, or use single quotes", column)
	}
	switch r, size := utf8.DecodeRune(rest); {
	case r == utf8.RuneError && size == 1:
		return fmt.Sprintf("the byte 0x%02X in column %d is not UTF-8; save the file as UTF-8", rest[0], column)
	case size <= 1:
		return message + `; in TOML, saved as UTF-8, each key comes once, as in rate = "20MiB/s"`
	case r == '\u00A0' || r == '\u202F':
		return fmt.Sprintf("column %d holds a no-break space (%U); replace it with an ordinary space", column, r)
	case unicode.IsSpace(r):
		return fmt.Sprintf("column %d holds a special space (%U); replace it with an ordinary space", column, r)
	case !unicode.IsGraphic(r):
		return fmt.Sprintf("column %d holds an invisible character (%U); delete it", column, r)
	case unicode.Is(unicode.Quotation_Mark, r):
		return fmt.Sprintf(`column %d holds a typographic quote (%#U); replace it with " or '`, column, r)
	default:
		return fmt.Sprintf("column %d holds %#U, which TOML allows only within quotes", column, r)
	}
}
