package archive

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx/internal/digest"
	"github.com/ringserve/ringserve/httpx/internal/folder"
)

func newZip(t *testing.T, top string, entries ...folder.Entry) *Archive {
	a := New(Zip, top, new(Checksums))
	for i := range entries {
		entries[i].Inode = uint64(i)
		if _, err := a.Add(Top, &entries[i]); err != nil {
			t.Fatal(err)
		}
	}
	if err := a.Finish(func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	return a
}

func file(name string, size, mtime int64) folder.Entry {
	e := folder.Entry{Name: name}
	e.Size, e.Modified.Sec = size, mtime
	return e
}

// readRange sends a range of a zip whose files hold the letter x. It also counts what it reads and does not send.
func readRange(a *Archive, offset, length int64) (sent []byte, unsent int64) {
	for end, scratch := offset+length, make([]byte, 1024); offset < end; {
		piece := a.At(offset, end-offset, scratch)
		content := piece.Text
		if content == nil {
			content = bytes.Repeat([]byte("x"), int(piece.Length))
		}
		if piece.Use != Send {
			piece.Checksum.Observe(piece.Offset, content)
			a.Record(piece.Member, piece.Checksum)
		}
		if piece.Use == SumOnly {
			unsent += piece.Length
		} else {
			sent, offset = append(sent, content...), offset+piece.Length
		}
	}
	return sent, unsent
}

func openZip(t *testing.T, a *Archive) *zip.Reader {
	whole, _ := readRange(a, 0, a.Size())
	r, err := zip.NewReader(bytes.NewReader(whole), a.Size())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// The hash is fixed, because a download must be able to resume after an upgrade.
func TestEveryRangeOfAZip(t *testing.T) {
	fresh := func() *Archive {
		return newZip(t, "d", file("a", 9, 1_700_000_001), file("b", 0, -5), file("c", 4, 1<<40))
	}
	size := fresh().Size()
	whole, _ := readRange(fresh(), 0, size)
	if got := fmt.Sprintf("%.8x %s", sha256.Sum256(whole), fresh().Tag()); got != "215ff5ab48ea8a58 zip-56d3f2767797b756bb3a64bcf37c6103" {
		t.Errorf("the bytes and the tag are now %s", got)
	}
	for from := range size {
		for to := size; to > from; to -= 7 {
			a := fresh()
			predicted := a.Unsent(from, to-from)
			if sent, unsent := readRange(a, from, to-from); !bytes.Equal(sent, whole[from:to]) || unsent != predicted {
				t.Fatalf("from %d to %d: %d unsent, %d predicted, and %q", from, to, unsent, predicted, sent)
			}
		}
	}
}

func TestNamesInAZipStayInTheirFolderOnWindows(t *testing.T) {
	var entries []folder.Entry
	want := []string{"C%3A/"}
	for _, names := range [][2]string{
		{`..\..\evil`, "..%5C..%5Cevil"}, {".. ", "..%20"}, {"...", "..%2E"}, {"a:b", "(2) a%3Ab"}, {"a%3Ab", "a%3Ab"},
		{"\xc0\xaf", "%C0%AF"}, {"é\uFFFD 日本", "é\uFFFD 日本"}, {"a\n*?\"<>|", "a%0A%2A%3F%22%3C%3E%7C"},
		{"nul", "%6Eul"}, {"COM¹ .txt", "%43OM¹ .txt"}, {"console", "console"}, {"com10", "com10"},
	} {
		entries, want = append(entries, file(names[0], 1, 0)), append(want, "C%3A/"+names[1])
	}
	var got []string
	for _, member := range openZip(t, newZip(t, "C:", entries...)).File {
		got = append(got, member.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAZipOfMoreThan65535Members(t *testing.T) {
	a := newZip(t, "d", slices.Repeat([]folder.Entry{file("a", 0, 0)}, math.MaxUint16+1)...)
	if end, _ := readRange(a, a.Size()-98, 4); string(end) != "PK\x06\x06" || len(openZip(t, a).File) != math.MaxUint16+2 {
		t.Errorf("members are missing, or the ZIP64 record, which begins with %q", end)
	}
}

func TestSmallFilesDoNotPushOutTheChecksumsOfLargeOnes(t *testing.T) {
	var c Checksums
	large := digest.Version{Size: largeFile}
	c.put(large, Checksum{Length: 1})
	for i := range uint64(2*generationSize + 1) {
		c.put(digest.Version{Inode: i}, Checksum{Length: 1})
	}
	if c.get(large).Length != 1 || c.get(digest.Version{}).Length != 0 {
		t.Error("the large file was dropped, or the oldest small one was kept")
	}
}

func TestAMemberNamedLikeTheRenamedTopFolderKeepsItsName(t *testing.T) {
	var got []string
	for _, member := range openZip(t, newZip(t, "a:b", file("a%3Ab", 1, 0), file("a:b", 1, 0))).File {
		got = append(got, member.Name)
	}
	if want := []string{"a%3Ab/", "a%3Ab/a%3Ab", "a%3Ab/(2) a%3Ab"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// Every way to spell some colons as "%3A" has the same portable name.
func TestNumberingEqualNamesTakesLinearWork(t *testing.T) {
	const colons = 10
	entries := make([]folder.Entry, 1<<colons)
	for i := range entries {
		entries[i].Name = strings.NewReplacer("0", ":", "1", "%3A").Replace(fmt.Sprintf("%0*b", colons, i))
	}
	a := newZip(t, "d", entries...)
	distinct := map[string]bool{}
	for _, member := range openZip(t, a).File[1:] {
		distinct[member.Name] = true
	}
	if len(distinct) != len(entries) {
		t.Errorf("%d members have %d names", len(entries), len(distinct))
	}
	// Each name that is tried is an allocation.
	if each := testing.AllocsPerRun(1, a.zip.rename) / float64(len(entries)); each > 50 {
		t.Errorf("a name takes %.0f allocations", each)
	}
}
