package message

import "strings"

// Fields is a response's fields, in order. It is meant to be reused, and then allocates
// nothing. Names and values must be valid, since nothing here checks them.
type Fields struct {
	// text holds each field as "Name: value" and a CRLF, so that HTTP/1 can send all with one copy.
	text    []byte
	entries []entry
}

type entry struct {
	name  string
	start int // Where its line begins in text.
}

const (
	separator = ": "
	lineEnd   = "\r\n"
)

// Truncate keeps only the first n fields.
func (f *Fields) Truncate(n int) {
	if n < len(f.entries) {
		f.text, f.entries = f.text[:f.entries[n].start], f.entries[:n]
	}
}

func (f *Fields) Len() int { return len(f.entries) }

func (f *Fields) Add(name, value string) { f.End(append(f.Begin(name), value...)) }

// Begin adds a field whose value the caller formats. The caller appends the value to the
// result, and passes that to End before it uses f again.
func (f *Fields) Begin(name string) []byte {
	f.entries = append(f.entries, entry{name, len(f.text)})
	return append(append(f.text, name...), separator...)
}

// End completes the field that Begin added.
func (f *Fields) End(text []byte) { f.text = append(text, lineEnd...) }

// At returns a field. Its value is valid until f changes.
func (f *Fields) At(i int) (name string, value []byte) {
	e := f.entries[i]
	return e.name, f.text[e.start+len(e.name)+len(separator) : f.end(i)-len(lineEnd)]
}

func (f *Fields) end(i int) int {
	if i+1 < len(f.entries) {
		return f.entries[i+1].start
	}
	return len(f.text)
}

// Index returns the index of the first field with a name, in any letter case, or -1.
func (f *Fields) Index(name string) int {
	for i := range f.entries {
		if len(f.entries[i].name) == len(name) && strings.EqualFold(f.entries[i].name, name) {
			return i
		}
	}
	return -1
}

// Delete removes every field with a name, in any letter case.
func (f *Fields) Delete(name string) {
	for i := f.Index(name); i >= 0; i = f.Index(name) {
		start, end := f.entries[i].start, f.end(i)
		f.text = append(f.text[:start], f.text[end:]...)
		f.entries = append(f.entries[:i], f.entries[i+1:]...)
		for j := i; j < len(f.entries); j++ {
			f.entries[j].start -= end - start
		}
	}
}

// Lines returns all fields in HTTP/1's form. The slice is valid until f changes.
func (f *Fields) Lines() []byte { return f.text }
