package page

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"
)

// An entry is one row of the JSON listing. Its name is for display, and loses bytes that are not
// UTF-8. Its href is exact.
type entry struct {
	Name      string  `json:"name"`
	Href      string  `json:"href"`
	Type      string  `json:"type"`
	Size      int64   `json:"size"`
	Modified  *string `json:"mtime"`
	Digest    string  `json:"sha256,omitempty"`
	Protected bool    `json:"protected,omitempty"`
}

// JSON writes a listing as JSON, with one entry on each line.
func JSON(w http.ResponseWriter, f Folder) {
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, 32<<10)
	defer out.Flush()
	_, _ = out.WriteString(`{"entries": [`) // Any error is returned again by the next write.
	separator := "\n"
	for row := range f.Rows {
		e := entry{Name: row.Name, Href: string(appendHref(nil, &row)) + f.querySuffix(), Type: "file", Size: row.Size, Digest: hex.EncodeToString(row.Digest), Protected: row.Locked}
		if row.Dir {
			e.Type = "directory"
		}
		if when := row.Modified.UTC(); !when.IsZero() && when.Year() >= 0 && when.Year() <= 9999 {
			e.Modified = new(when.Format(time.RFC3339))
		}
		line, _ := json.Marshal(&e) // No field of an entry can fail to marshal.
		if _, err := out.Write(append(append(out.AvailableBuffer(), separator...), line...)); err != nil {
			return
		}
		separator = ",\n"
	}
	_, _ = out.WriteString("\n]")
	if s := f.Search; s != nil && s.CutBy != "" {
		_, _ = out.WriteString(`, "truncated": true, "reason": "` + string(s.CutBy) + `"`)
	} else if s != nil {
		_, _ = out.WriteString(`, "truncated": false`)
	}
	_, _ = out.WriteString("}\n")
}
