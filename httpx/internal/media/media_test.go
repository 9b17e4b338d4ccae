package media

import (
	"maps"
	"strings"
	"testing"
)

func newTable(t testing.TB, extra map[string]string) *Table {
	t.Helper()
	table, err := NewTable(extra)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestLookup(t *testing.T) {
	longest := strings.Repeat("x", maxExtension)
	table := newTable(t, map[string]string{
		"TS": "Text/TypeScript", ".old": "text/plain;charset=KOI8-R", "pkg.zst": "application/x-pkg", longest: "a/b",
	})
	unknown := Type{Name: "application/octet-stream"}
	for name, want := range map[string]Type{
		"a/index.HTML":           {Name: "text/html", Compresses: true},
		"app.min.mjs":            {Name: "text/javascript; charset=utf-8", Compresses: true},
		"a.json":                 {Name: "application/json", Compresses: true},
		"a.svg":                  {Name: "image/svg+xml", Compresses: true},
		"a.wasm":                 {Name: "application/wasm", Compresses: true},
		"a.m3u8":                 {Name: "application/vnd.apple.mpegurl", Compresses: true},
		"a.mpd":                  {Name: "application/dash+xml", Compresses: true},
		"a.avif":                 {Name: "image/avif"},
		"a.iso":                  {Name: "application/x-iso9660-image"},
		"a.zst":                  {Name: "application/zstd"},
		"a.tar":                  {Name: "application/x-tar"},
		"a.tar.gz":               {Name: "application/gzip"},
		"a.ts":                   {Name: "text/typescript; charset=utf-8", Compresses: true},
		"a.old":                  {Name: "text/plain; charset=KOI8-R", Compresses: true},
		"a.1.Pkg.zst":            {Name: "application/x-pkg"},
		"a." + longest:           {Name: "a/b"},
		"a.x" + longest:          unknown,
		"":                       unknown,
		"html":                   unknown,
		"a.":                     unknown,
		"a.html/b":               unknown,
		strings.Repeat(".", 300): unknown,
	} {
		if got := table.Lookup([]byte(name)); got != want {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
}

func TestBuiltInNamesEachExtensionOnce(t *testing.T) {
	seen := map[string]bool{}
	for line := range strings.Lines(builtIn) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			for _, extension := range words[1:] {
				if seen[extension] {
					t.Errorf("%s is named twice", extension)
				}
				seen[extension] = true
			}
		}
	}
}

func TestNewTableRefuses(t *testing.T) {
	for extension, name := range map[string]string{
		"a": "text/plain\r\nSet-Cookie: a=b", "b": "text/plain\n", "c": "text/plain; x=\"\x00\"", "d": "text", "e": "",
		"f": "text/é", "g": "text/" + strings.Repeat("x", maxType), "": "a/b", "a/b": "a/b", "a b": "a/b",
		strings.Repeat("x", maxExtension+1): "a/b",
	} {
		if _, err := NewTable(map[string]string{extension: name}); err == nil {
			t.Errorf("%q as %q was accepted", extension, name)
		}
	}
}

func TestRead(t *testing.T) {
	want := map[string]string{"aa": "text/a", "ab": "text/a", "b": "image/b+xml"}
	for _, text := range []string{
		"text/a aa ab\nimage/b+xml b\n",
		"\ufefftext/a aa ab\r\n\r\n\ufeffimage/b+xml b",
		"text/a aa ab\rimage/b+xml b\r",
		"# It's a {comment}\n  TEXT/A\t\t.AA, *.ab # and \"another\"\nfont/unused\nimage/b+xml\u00a0b \n",
		"text/old aa b\ntext/a aa\ntext/a ab\nimage/b+xml b\n",
		"types {\n  text/a  aa ab;\n\n  image/b+xml\n      b;  # wrapped\n}\n",
		"types\n{\n\"text/a\" aa ab ;image/b+xml b}",
		"text/a aa ab;\nimage/b+xml b;\n",
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestReadKeepsCharset(t *testing.T) {
	for _, text := range []string{"text/a;charset=gbk a", "text/a; charset=\"gbk\" a", `types { "text/a; charset=gbk" a; }`} {
		extra, err := Read(strings.NewReader(text))
		if got := newTable(t, extra).Lookup([]byte("x.a")).Name; got != "text/a; charset=gbk" {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestReadNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"a/b c\r\nhtml text/html\r\n":  `line 2: "html" is not a media type`,
		"\n\na/b c d/e f":              `line 3: "d/e" is not a file extension`,
		"types {\na/b c\nd/e f;\n}":    "line 3: \"d/e\" is not a file extension, such as html; is a semicolon missing",
		"\ntypes {\na/b c;\n":          `line 2: "types" needs`,
		"a/b c\n}":                     "line 2: ",
		"\xff\xfea\x00/\x00b\x00":      "line 1: holds a NUL byte, as UTF-16 does",
		strings.Repeat("#", maxFile+1): "larger than 4 MiB",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestLookupDoesNotAllocate(t *testing.T) {
	table, name := newTable(t, nil), []byte("pool/Linux-Image-6.1.0-13-amd64_6.1.55-1_all.and.some.more.DEB")
	if n := testing.AllocsPerRun(10, func() { table.Lookup(name) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkLookup(b *testing.B) {
	table, name := newTable(b, nil), []byte("docs/index.html")
	for b.Loop() {
		table.Lookup(name)
	}
}
