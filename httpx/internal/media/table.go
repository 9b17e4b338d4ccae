// Package media chooses a file's Content-Type from its name. It consults
// neither the file's content nor the machine's own tables, so every replica
// gives the same answer.
package media

import (
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	maxExtension = 63
	maxType      = 255
)

// A Type is what a name says about a file.
type Type struct {
	Name       string // The whole Content-Type value, with a charset for text.
	Compresses bool   // A precompressed copy of the file is worth looking for.
	Gzipped    bool   // The file itself is gzip-encoded.
}

// A Table maps extensions to types. It never changes, so loops may share it.
type Table struct {
	types map[string]Type
}

// NewTable returns the built-in table, with extra added to it or replacing its
// entries. extra maps an extension, without its dot, to a type. Text that names
// no charset is taken to be UTF-8, unless it is HTML or XML.
func NewTable(extra map[string]string) (*Table, error) {
	t := &Table{types: maps.Clone(builtInTable().types)}
	if err := t.add(extra); err != nil {
		return nil, err
	}
	return t, nil
}

// builtInTable is parsed once, however many servers a program starts.
var builtInTable = sync.OnceValue(func() *Table {
	t := &Table{types: make(map[string]Type)}
	entries, err := Read(strings.NewReader(builtIn))
	if err == nil {
		err = t.add(entries)
	}
	if err != nil {
		panic("media: the built-in table is broken: " + err.Error())
	}
	return t
})

func (t *Table) add(entries map[string]string) error {
	// The keys are sorted, so that "JS" beside "js" has the same outcome on every start.
	for _, extension := range slices.Sorted(maps.Keys(entries)) {
		key, err := normalExtension(extension)
		if err != nil {
			return err
		}
		kind, err := Describe(entries[extension])
		if err != nil {
			return fmt.Errorf("extension %q: %w", extension, err)
		}
		if key == "svgz" && kind.Name == "image/svg+xml" {
			kind.Compresses, kind.Gzipped = false, true
		}
		t.types[key] = kind
	}
	return nil
}

// Lookup returns the type for a file's name or path, in any letter case. The
// longest known extension wins, so a table may tell "tar.gz" from "gz".
func (t *Table) Lookup(name []byte) Type {
	var tail [maxExtension]byte
	var dots [maxExtension + 1]uint8 // Where in tail each extension starts, shortest first.
	n, start := 0, len(tail)
	for i := len(name) - 1; i >= 0 && name[i] != '/'; i-- {
		if name[i] == '.' {
			dots[n] = uint8(start)
			n++
		}
		if start == 0 {
			break
		}
		start--
		tail[start] = lower(name[i])
	}
	for ; n > 0; n-- {
		if found, ok := t.types[string(tail[dots[n-1]:])]; ok {
			return found
		}
	}
	if isTextName(name) {
		return plainText
	}
	return Type{Name: "application/octet-stream"}
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c + ('a' - 'A')
	}
	return c
}

// normalExtension gives the table's key for "gz", ".GZ" or "*.gz".
func normalExtension(extension string) (string, error) {
	key := []byte(strings.TrimPrefix(strings.TrimPrefix(extension, "*."), "."))
	odd := func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(` /\=;:,*{}"'`, r)
	}
	if len(key) == 0 || len(key) > maxExtension || strings.ContainsFunc(string(key), odd) {
		return "", fmt.Errorf("%.80q is not a file extension, such as html", extension)
	}
	for i, c := range key {
		key[i] = lower(c)
	}
	return string(key), nil
}

// Describe checks a type's name, and returns its Type. Only printable ASCII is allowed, so no type can
// break a response head.
func Describe(name string) (Type, error) {
	essence, parameters, err := mime.ParseMediaType(name)
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if err != nil || !strings.Contains(essence, "/") || len(name) > maxType || strings.ContainsFunc(name, unprintable) {
		return Type{}, fmt.Errorf("%.80q is not a media type, such as text/html", name)
	}
	if isText(essence) && !declaresCharset(essence) && parameters["charset"] == "" {
		parameters["charset"] = "utf-8"
	}
	return Type{Name: mime.FormatMediaType(essence, parameters), Compresses: compresses(essence)}, nil
}

// declaresCharset is true of HTML and XML, where a charset in the head would overrule the
// file's own declaration (for XML, RFC 7303 section 3.2).
func declaresCharset(essence string) bool {
	switch essence {
	case "text/html", "text/xml", "text/xsl", "text/xml-dtd", "text/xml-external-parsed-entity":
		return true
	}
	return strings.HasSuffix(essence, "+xml")
}

// isText reports whether a type takes a charset. JSON does not (RFC 8259 section 11).
func isText(essence string) bool {
	return strings.HasPrefix(essence, "text/") || essence == "application/javascript" || essence == "application/x-javascript"
}

// compresses reports whether to look for precompressed copies of a type. It is false for tar files and
// disk images, since a.tar.gz beside a.tar is a separate download.
func compresses(essence string) bool {
	switch essence {
	case "application/json", "application/jsonl", "application/x-ndjson", "application/xml",
		"application/yaml", "application/toml", "application/sql", "application/wasm",
		"application/postscript", "application/rtf", "application/x-subrip",
		"application/vnd.apple.mpegurl", "application/vnd.ms-fontobject",
		"font/ttf", "font/otf", "font/collection", "image/bmp", "image/x-icon", "image/vnd.microsoft.icon",
		"model/gltf-binary", "model/obj", "model/stl":
		return true
	}
	return isText(essence) || strings.HasSuffix(essence, "+json") || strings.HasSuffix(essence, "+xml")
}
