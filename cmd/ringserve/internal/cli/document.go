package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A document is the text of the configuration file, indexed so that an error can name a line.
type document struct {
	path     string
	text     []byte
	offsets  map[string]int // The offset of each key, by a path such as "site.0.root".
	lineEnds []int          // The offset of each line feed.
}

// index records the offset of each key, which the TOML decoder does not report.
func (d *document) index() {
	for offset, c := range d.text {
		if c == '\n' {
			d.lineEnds = append(d.lineEnds, offset)
		}
	}
	d.offsets = map[string]int{}
	tables := map[string]int{} // How many of each array of tables have begun.
	var parser unstable.Parser
	parser.Reset(d.text)
	for current := ""; parser.NextExpression(); {
		expression := parser.Expression()
		path := ""
		if expression.Kind == unstable.KeyValue {
			path = current
		}
		for keys := expression.Key(); keys.Next(); {
			path += normalKey(string(keys.Node().Data))
			if _, seen := d.offsets[path]; !seen {
				d.offsets[path] = int(keys.Node().Raw.Offset)
			}
			if expression.Kind == unstable.ArrayTable && keys.IsLast() {
				d.offsets[path+"."+strconv.Itoa(tables[path])] = int(keys.Node().Raw.Offset)
				tables[path]++
			}
			if n := tables[path]; n > 0 {
				path += "." + strconv.Itoa(n-1)
			}
			path += "."
		}
		if expression.Kind != unstable.KeyValue {
			current = path
		}
	}
}

// line returns the line number of a key, or else of the nearest table around it.
func (d *document) line(path string) int {
	for {
		if offset, ok := d.offsets[path]; ok || path == "" {
			before, _ := slices.BinarySearch(d.lineEnds, offset)
			return before + 1
		}
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
}

// normalKey lets a key be spelt like its variable.
func normalKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }
