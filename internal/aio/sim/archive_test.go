package sim_test

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/aio/sim"
)

// An archive's layout is made on a goroutine, in real time. So the faults begin only when the
// response does, and a seed gives the same settings again but may not replay exactly.
func TestArchives(t *testing.T) {
	tr := newTree(t, map[string]int{"empty": 0, "tiny": 10, "small": 16 * KiB, "medium": 16*KiB + 1, "large": 150_001, "huge": 1_100_003})
	eachSeed(t, 20, func(r *run) {
		config := r.drawConfig(tr)
		faults, resets := r.Faults, pick(r, false, false, true)
		r.Faults, r.usesGoroutines = sim.Faults{}, true
		d := r.newDownloader(tr)
		d.client = r.dial(address(1), pick(r, 4096, 64*KiB, MiB))
		d.behaviour, d.pace, d.client.Changed = "waits", min(d.pace, time.Millisecond), d.readSoon
		format := pick(r, "tar", "zip")
		d.client.Write([]byte("GET /?" + format + " HTTP/1.1\r\nHost: sim\r\nConnection: close\r\n\r\n"))

		r.afterLayout(d, func() {
			r.Faults = faults
			if resets {
				r.After(r.upTo(20*time.Millisecond), d.client.Reset)
			}
		})
		r.serve(config, func(config conn.Config, listener *conn.Listener) (server, error) {
			return httpx.Start(httpx.Config{Root: tr.root, Conn: config}, listener)
		})

		mayBeCut := resets || d.client.Broken || faults.NoFiles > 0
		for name := range tr.content {
			mayBeCut = mayBeCut || r.Damaged(tr.path(name))
		}
		if err := checkArchive(d.received, tr); err != nil && (!mayBeCut || !errors.Is(err, io.ErrUnexpectedEOF)) {
			t.Errorf("after %d bytes: %v", len(d.received), err)
		}
	})
}

// afterLayout calls then once an archive's response has begun.
func (r *run) afterLayout(d *downloader, then func()) {
	r.After(time.Millisecond, func() {
		if len(d.received) > 0 || d.end != nil {
			then()
			return
		}
		time.Sleep(time.Millisecond) // This keeps the simulated time from running ahead of the goroutine.
		r.afterLayout(d, then)
	})
}

func TestAZipsResumeOutlastsTheIdleTimeout(t *testing.T) {
	const size = 8 * MiB
	tr := newTree(t, map[string]int{"large": size})
	r := newRun(t, 1)
	r.usesGoroutines, r.Disk = true, sim.Disk{Cold: true, BytesPerSecond: size / int(3*idleTimeout/time.Second)}
	d := r.newDownloader(tr)
	d.client = r.dial(address(1), MiB)
	d.behaviour, d.pace, d.client.Changed = "waits", time.Millisecond, d.readSoon
	d.client.Write([]byte("GET /?zip HTTP/1.1\r\nHost: sim\r\nRange: bytes=-1000\r\nConnection: close\r\n\r\n"))
	r.afterLayout(d, func() {})
	config := conn.Config{Loops: 1, MaxConns: 8, IdleTimeout: idleTimeout, Tuning: conn.Tuning{Body: conn.BodyCopy}}
	r.serve(config, func(config conn.Config, listener *conn.Listener) (server, error) {
		return httpx.Start(httpx.Config{Root: tr.root, Conn: config}, listener)
	})
	crc := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(tr.content["large"]))
	if bytes.Count(d.received, crc) != 2 || r.Disk.BytesRead > size+64*KiB { // The descriptor and the directory have it.
		t.Errorf("%d bytes came, and %d were read", len(d.received), r.Disk.BytesRead)
	}
}

func checkArchive(received []byte, tr *tree) error {
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(received)), nil)
	if err != nil {
		return err
	}
	if response.Header.Get("Content-Type") == "application/zip" {
		return checkZip(response.Body, tr)
	}
	return checkTar(response.Body, tr)
}

func checkZip(body io.Reader, tr *tree) error {
	whole, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
	if err != nil {
		return err
	}
	for name, want := range tr.content {
		if got, err := fs.ReadFile(archive, "files/"+name); err != nil || !bytes.Equal(got, want) {
			return errors.Join(fmt.Errorf("%s has wrong bytes", name), err)
		}
	}
	return nil
}

func checkTar(body io.Reader, tr *tree) error {
	members := 0
	for archive := tar.NewReader(body); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && members == len(tr.content) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		got, err := io.ReadAll(archive)
		want := tr.content[path.Base(header.Name)]
		if header.Size != int64(len(want)) || !bytes.HasPrefix(want, got) {
			return fmt.Errorf("%s has wrong bytes", header.Name)
		} else if err != nil {
			return err
		}
		members++
	}
}
