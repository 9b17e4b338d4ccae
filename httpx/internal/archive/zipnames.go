package archive

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// appendPath appends a member's path as the zip has it.
func (z *zipFormat) appendPath(dst []byte, i int) []byte {
	m := &z.members[i]
	if i != Top {
		dst = z.appendPath(dst, int(m.parent))
	}
	name, isRenamed := z.renamed[i]
	if !isRenamed {
		name = m.name
	}
	dst = append(dst, name...)
	if m.dir {
		dst = append(dst, '/')
	}
	return dst
}

// rename gives a portable name to each member that needs one, and keeps it distinct from its siblings.
func (z *zipFormat) rename() {
	type sibling struct {
		parent int32
		name   string
	}
	taken := map[sibling]bool{}
	for _, m := range z.members[Top+1:] {
		if strings.Contains(m.name, "%") && portableName(m.name) == m.name { // Every changed name has a percent sign.
			taken[sibling{m.parent, m.name}] = true
		}
	}
	z.renamed = map[int]string{}
	lastNumber := map[sibling]int{} // Without it, n members with one portable name would take n² tries.
	for i, m := range z.members {
		name := portableName(m.name)
		if name == m.name {
			continue
		}
		if i != Top { // The top folder has no siblings.
			plain := sibling{m.parent, name}
			for taken[sibling{m.parent, name}] {
				lastNumber[plain] = max(lastNumber[plain], 1) + 1
				name = fmt.Sprintf("(%d) %s", lastNumber[plain], plain.name)
			}
			taken[sibling{m.parent, name}] = true
		}
		z.renamed[i] = name
		z.memory += 48 + int64(len(name)) // With its place in the map.
	}
}

// portableName percent-encodes what Windows would not take as part of one file's name: separators, the colon
// of a drive or a stream, wildcards, control characters, and bytes that are not UTF-8. It also encodes a last dot
// or space, which Windows drops, so that ".. " would be "..", and the first letter of a device's name.
func portableName(name string) string {
	var encoded []byte
	done := 0
	for i, r := range name {
		isInvalid := r == utf8.RuneError && !strings.HasPrefix(name[i:], "\uFFFD")
		isDropped := i == len(name)-1 && (r == '.' || r == ' ')
		if isInvalid || isDropped || r < ' ' || strings.ContainsRune(`\:*?"<>|`, r) || i == 0 && isDevice(name) {
			encoded, done = fmt.Appendf(append(encoded, name[done:i]...), "%%%02X", name[i]), i+1
		}
	}
	if encoded == nil {
		return name
	}
	return string(encoded) + name[done:]
}

// isDevice reports whether Windows opens a device for a name, which it does whatever the extension.
func isDevice(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.TrimRight(stem, " ")
	if len(stem) < len("CON") || len(stem) > len("CONOUT$") {
		return false
	}
	stem = strings.ToUpper(stem)
	switch stem {
	case "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$":
		return true
	}
	number, size := utf8.DecodeLastRuneInString(stem)
	port := stem[:len(stem)-size]
	return (port == "COM" || port == "LPT") && strings.ContainsRune("0123456789¹²³", number)
}
