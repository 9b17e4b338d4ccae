package page

import (
	"encoding/hex"
	"html"
	"strconv"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

func appendHref(dst []byte, row *Row) []byte {
	dst = resolve.AppendEscaped(dst, []byte(row.Within+row.Name))
	if row.Dir {
		dst = append(dst, '/')
	}
	return dst
}

// appendRow appends a row's HTML. It uses no template, since that would take a second for a large
// folder.
func (f *Folder) appendRow(dst []byte, row *Row) []byte {
	dst = f.appendName(dst, row)
	switch {
	case row.Locked:
		dst = append(dst, "<td>protected"...)
	case row.Unreadable:
		dst = append(dst, `<td title="The server may not read this file, and leaves it out of archives.">unreadable`...)
	case row.Dir:
		dst = append(dst, "<td>"...)
	default:
		dst = appendSize(append(strconv.AppendInt(append(dst, `<td title="`...), row.Size, 10), ` bytes">`...), row.Size)
	}
	if row.Modified.IsZero() {
		dst = append(dst, "<td>"...)
	} else {
		dst = strconv.AppendInt(append(dst, `<td data-time="`...), row.Modified.Unix(), 10)
		dst = row.Modified.UTC().AppendFormat(append(dst, `">`...), "2006-01-02 15:04")
	}
	switch {
	case !f.Digests:
	case row.Digest != nil:
		dst = append(hex.AppendEncode(append(dst, "<td><code>"...), row.Digest), "</code>"...)
	case row.Dir || row.NoLink || row.Unreadable:
		dst = append(dst, "<td>"...)
	default:
		dst = append(dst, `<td class="pending">`...)
	}
	return append(dst, '\n')
}

// appendName begins a row with its first cell.
func (f *Folder) appendName(dst []byte, row *Row) []byte {
	open, slash := "<tr", ""
	if row.Locked {
		open, slash = `<tr class="folder locked"`, "/"
	} else if row.Dir {
		open, slash = `<tr class="folder"`, "/"
	}
	dst = append(dst, open...)
	if row.Changeable {
		dst = append(dst, " data-changeable"...)
	}
	dst = append(dst, '>')
	end := "</a>"
	if row.NoLink {
		dst, end = append(dst, `<td><span tabindex="-1">`...), "</span>"
	} else {
		dst = appendHref(append(dst, `<td><a href="`...), row)
		dst = append(append(dst, html.EscapeString(f.querySuffix())...), `">`...)
	}
	return append(append(append(dst, html.EscapeString(text(row.Within+row.Name))...), slash...), end...)
}

func appendSize(dst []byte, bytes int64) []byte {
	if bytes < 1024 {
		return append(strconv.AppendInt(dst, bytes, 10), " B"...)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1023.95; unit++ {
		size /= 1024
	}
	return append(strconv.AppendFloat(dst, size, 'f', 1, 64), ' ', "KMGTPE"[unit], 'i', 'B')
}
