package sim_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// FuzzHTTP2Session sends any bytes after the preface. The server must answer in valid frames, end the
// connection, and then hold nothing. There are no listings, since those run on goroutines in real time.
func FuzzHTTP2Session(f *testing.F) {
	head := func(method byte, path string) []byte { // It has HPACK's static entries for the method and the scheme.
		return append([]byte{method, 0x86, 0x01, 1, 'h', 0x04, byte(len(path))}, path...)
	}
	const get, post = 0x82, 0x83
	for seed, write := range []func(*http2.Framer) error{
		func(w *http2.Framer) error { return w.WriteRSTStream(1, http2.ErrCodeCancel) },
		func(w *http2.Framer) error {
			return errors.Join(w.WriteWindowUpdate(0, MiB), w.WriteWindowUpdate(1, MiB))
		},
		func(w *http2.Framer) error {
			return w.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 9})
		},
		func(w *http2.Framer) error {
			return errors.Join(w.WritePing(false, [8]byte{}), w.WriteDataPadded(3, true, []byte("body"), []byte{0}))
		},
		func(w *http2.Framer) error {
			return w.WriteHeaders(http2.HeadersFrameParam{StreamID: 3, EndHeaders: true, EndStream: true})
		},
		func(w *http2.Framer) error {
			return errors.Join(w.WriteHeaders(http2.HeadersFrameParam{StreamID: 5}), w.WriteContinuation(5, true, head(get, "/tiny")))
		},
	} {
		var input bytes.Buffer
		w := http2.NewFramer(&input, nil)
		if err := errors.Join(
			w.WriteSettings(),
			w.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: head(get, "/large"), EndHeaders: true, EndStream: true}),
			w.WriteHeaders(http2.HeadersFrameParam{StreamID: 3, BlockFragment: head(post, "/tiny"), EndHeaders: true}),
			write(w),
		); err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(seed), input.Bytes())
	}

	tr := newTree(f, map[string]int{"tiny": 10, "large": 150_001})
	f.Fuzz(func(t *testing.T, seed uint8, input []byte) {
		r := newRun(t, uint64(seed))
		d := &downloader{run: r, readSize: MiB}
		d.client = r.dial(address(1), pick(r, 4096, MiB))
		d.client.Changed = d.readSoon
		d.write(append([]byte(http2.ClientPreface), input...))
		r.serveHTTP2(httpx.Config{Root: tr.root, NoListing: true, Conn: conn.Config{
			Loops: 1, MaxConns: 2, IdleTimeout: idleTimeout, BufferMemory: 2 * MiB, Sharing: conn.Sharing{ClientConns: pick(r, 0, 1)},
		}})
		if d.end == nil {
			t.Error("the connection never ended")
		}
		framer := http2.NewFramer(nil, bytes.NewReader(d.received))
		framer.SetMaxReadFrameSize(16 * KiB)
		framer.ReadMetaHeaders = hpack.NewDecoder(4*KiB, nil)
		var err error
		for err == nil {
			_, err = framer.ReadFrame()
		}
		if wasReset := !errors.Is(d.end, io.EOF); !errors.Is(err, io.EOF) && (!wasReset || !errors.Is(err, io.ErrUnexpectedEOF)) {
			t.Errorf("the server's output is not valid: %v", err)
		}
	})
}
