package sim_test

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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
	eachSeed(t, 10, func(r *run) {
		config := r.drawConfig(tr)
		faults, resets := r.Faults, pick(r, false, false, true)
		r.Faults, r.usesGoroutines = sim.Faults{}, true
		d := r.newDownloader(tr)
		d.client = r.dial(address(1), pick(r, 4096, 64*KiB, MiB))
		d.behaviour, d.pace, d.client.Changed = "waits", min(d.pace, time.Millisecond), d.readSoon
		d.client.Write([]byte("GET /?tar HTTP/1.1\r\nHost: sim\r\nConnection: close\r\n\r\n"))

		var awaitResponse func()
		awaitResponse = func() {
			if len(d.received) == 0 && d.end == nil {
				time.Sleep(time.Millisecond) // This keeps the simulated time from running ahead of the goroutine.
				r.After(time.Millisecond, awaitResponse)
				return
			}
			r.Faults = faults
			if resets {
				r.After(r.upTo(20*time.Millisecond), d.client.Reset)
			}
		}
		r.After(0, awaitResponse)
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

func checkArchive(received []byte, tr *tree) error {
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(received)), nil)
	if err != nil {
		return err
	}
	return checkTar(response.Body, tr)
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
