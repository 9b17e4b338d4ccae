package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// tool prepares a real client, to run in the folder "out".
func (f *fixture) tool(name string, args ...string) *process {
	f.t.Helper()
	return f.program(testenv.Program(f.t, name), "out", args...)
}

func (p *process) succeed() {
	p.t.Helper()
	p.start().expectExit(0)
}

func (p *process) url(target string) string { return "http://" + p.address + target }

func TestCurlResumes(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const had = 5_000_001
		f.write("root/big", noise())
		f.write("out/big", noise()[:had])
		p := f.ringserve().serve()
		f.tool("curl", "-q", "-fsS", "-C", "-", "-O", p.url("/big")).succeed()
		f.expectFile("out/big", noise())
		p.stdout.await(t, fmt.Sprint(" 206 ", len(noise())-had))
	})
}

func TestWgetMirrors(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		tree := map[string]string{"ten": ten}
		for i, name := range []string{"a b", "a+b", "100%.txt", "q?x", "c:d", "h#x", "a&b", "日本語", "sub/deep er/file", "sub/big"} {
			tree[name] = noise()[i : i+i*i*20_000]
			f.write("root/"+name, tree[name])
		}
		f.write("root/.hidden", "secret")
		p := f.ringserve().serve()
		f.tool("wget", "--no-config", "-nv", "-r", "-np", "-nH", "--no-iri", "--restrict-file-names=nocontrol", p.url("/")).succeed()
		for name, content := range tree {
			f.expectFile("out/"+name, content)
		}
		f.must(fs.WalkDir(os.DirFS(f.path("out")), ".", func(name string, entry fs.DirEntry, err error) error {
			if _, wanted := tree[name]; err == nil && !wanted && !entry.IsDir() && entry.Name() != "index.html" {
				t.Errorf("wget also saved %q", name)
			}
			return err
		}))
	})
}

func TestWgetFetchesOnlyWhatIsNewer(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve().serve()
		publish := func(content string, mtime time.Time) {
			f.must(os.Chtimes(f.write("root/file", content), mtime, mtime))
			f.tool("wget", "--no-config", "-nv", "-N", p.url("/file")).succeed()
			f.expectFile("out/file", content)
		}
		mtime := time.Unix(1_600_000_000, 900_000_000)
		publish("old", mtime)
		publish("old", mtime)
		p.stdout.await(t, `" 304 `)
		publish("new", mtime.Add(time.Second))
	})
}

func TestAria2DownloadsInSegments(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		content := strings.Repeat(noise(), 4) // Enough that one connection is not done before the others begin.
		f.write("root/big", content)
		f.evict("root/big")
		p := f.ringserve().serve()
		f.tool("aria2c", "--no-conf", "-x4", "-s4", "-k1M", "--file-allocation=none", "--max-tries=1", p.url("/big")).succeed()
		f.expectFile("out/big", content)
		p.stop()
		expectParts(t, p.stdout.String(), `" 206 `)
		expectNoParts(t, p.stderr.String(), "level=")
	})
}

func TestZsyncFetchesOnlyTheDifferences(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		content := noise()[:4<<20+5]
		old := []byte(content)
		for at := 7; at < len(old); at += 100_000 {
			old[at]++
		}
		f.write("out/old", string(old))
		f.tool("zsyncmake", "-u", "image", "-o", f.path("root/image.zsync"), f.write("root/image", content)).succeed()
		p := f.ringserve().serve()
		f.tool("zsync", "-q", "-i", "old", p.url("/image.zsync")).succeed()
		f.expectFile("out/image", content)
		p.stop()
		expectParts(t, p.stdout.String(), `/image HTTP/1.1" 206`)
		expectNoParts(t, p.stdout.String(), `/image HTTP/1.1" 200`)
	})
}

func TestAptUpdatesAndDownloads(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		// apt checks a download's size and hash, and does not look inside.
		packages := make(map[string]string)
		names := []string{"liba++", "libb", "libc", "libd", "libe"}
		var index string
		for i, name := range names {
			file, content := name+"_1.0~rc1_all.deb", noise()[i:i+1000+i*i*100_000]
			packages[file] = content
			f.write("root/repo/pool/"+file, content)
			index += fmt.Sprintf("Package: %s\nVersion: 1.0~rc1\nArchitecture: all\nFilename: pool/%s\nSize: %d\nSHA256: %x\n\n",
				name, file, len(content), sha256.Sum256([]byte(content)))
		}
		f.write("root/repo/Packages", index)
		f.write("root/repo/Release", fmt.Sprintf("Date: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n %x %d Packages\n",
			sha256.Sum256([]byte(index)), len(index)))
		p := f.ringserve().serve()

		// With Dir moved, apt reads none of the machine's sources, settings or state.
		config := f.write("apt/config", fmt.Sprintf("Dir %q;\nDir::State::status %q;\n", f.path("apt"), f.write("apt/status", "")))
		f.write("apt/etc/apt/sources.list", "deb [trusted=yes] "+p.url("/repo")+" ./\n")
		for _, dir := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"} {
			f.must(os.MkdirAll(filepath.Join(f.dir, "apt", dir), 0o755))
		}
		for _, args := range [][]string{{"update"}, {"update"}, append([]string{"download"}, names...)} {
			f.tool("apt-get", args...).with("APT_CONFIG=" + config).succeed()
		}
		for file, content := range packages {
			f.expectFile("out/"+file, content)
		}
		p.stdout.await(t, `/repo/./Release HTTP/1.1" 304`)
	})
}
