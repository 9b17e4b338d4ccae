package page

import "strings"

// goldmark cannot be interrupted, and its work grows with the square of some sources' size. So each such
// kind of work is bounded from the source, before it is parsed.
const (
	// Every row of a table is filled to the width of its head.
	maxTableCells = 100_000

	// The parser may read the rest of a line for each link in it. This allows 500 links in a line of 32 KiB.
	maxLinkScanning = 16 << 20

	// This allows 4,000 lines, of which one has 240 columns of indentation and markers.
	maxNestingSteps = 1 << 20

	// This allows one paragraph of 8,192 marks and lines.
	maxMarkPairs = 64 << 20
)

// isTooCostly reports whether Markdown may take too much time or memory to parse.
func isTooCostly(source string) bool {
	return mostTableCells(source) > maxTableCells || mostLinkScanning(source) > maxLinkScanning ||
		mostNestingSteps(source) > maxNestingSteps || mostMarkPairs(source) > maxMarkPairs
}

func isEmptyLine(line string) bool { return strings.Trim(line, " \t\n") == "" }

// mostLinkScanning returns an upper bound on the bytes that are read to find where links' URLs end.
func mostLinkScanning(source string) (scanned int) {
	for line := range strings.Lines(source) {
		scanned += strings.Count(line, "](") * len(line)
	}
	return scanned
}

// mostTableCells returns an upper bound on the cells of all tables. An empty line ends a table.
func mostTableCells(source string) (cells int) {
	columns := 0
	for line := range strings.Lines(source) {
		if isEmptyLine(line) {
			columns = 0
		}
		columns = max(columns, strings.Count(line, "|"))
		cells += columns + 1
	}
	return cells
}

// mostNestingSteps bounds the work on lists and quotes. The parser visits each open one for every line, even an
// empty line, and may read the rest of a line for each that it opens. Each level takes a column at a line's start.
func mostNestingSteps(source string) int64 {
	var lines, widest int64
	for line := range strings.Lines(source) {
		start := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		widest = max(widest, int64(len(start)+3*strings.Count(start, "\t")))
		lines++
	}
	return widest * (lines + widest)
}

// mostMarkPairs bounds the work within paragraphs. For each mark of emphasis, a link, code or HTML, the
// parser may visit every other mark and every line of the paragraph. An empty line or a bullet ends a paragraph.
func mostMarkPairs(source string) (pairs int64) {
	var marks int64
	for line := range strings.Lines(source) {
		if isEmptyLine(line) || beginsBullet(line) {
			pairs, marks = pairs+marks*marks, 0
		}
		for _, c := range []byte(line) {
			if strings.IndexByte("*_~[`<\n", c) >= 0 {
				marks++
			}
		}
	}
	return pairs + marks*marks
}

// beginsBullet reports whether a line is an item of a bulleted list, and is neither indented nor empty.
func beginsBullet(line string) bool {
	return len(line) > 2 && strings.IndexByte("-+*", line[0]) >= 0 && line[1] == ' ' && !isEmptyLine(line[2:])
}
