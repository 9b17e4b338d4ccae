package conn_test

import (
	"cmp"
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/muxtest"
	"github.com/ringserve/ringserve/internal/testenv"
)

// rootWith returns a new folder that holds the given files.
func rootWith(t *testing.T, contents map[string][]byte) (root *conn.Root, dir string) {
	dir = t.TempDir()
	for name, content := range contents {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	root, err := conn.OpenRoot(dir, conn.SymlinksBeneath)
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return root, dir
}

func TestManyTransfersOnOneConnection(t *testing.T) {
	contents := map[string][]byte{"huge": noise(), "empty": nil, "small": noise()[1:1000], "medium": noise()[2:70_000], "large": noise()[3:300_000]}
	root, _ := rootWith(t, contents)
	certificate := testenv.NewCertificate(t, "localhost")

	for _, transport := range []string{"plain", "tls"} {
		t.Run(transport, func(t *testing.T) {
			eachServer(t, func(t *testing.T, f *fixture) {
				if transport == "tls" {
					address := map[string]string{"tcp": "127.0.0.1:0", "unix": "unix:"}[f.network]
					listener, err := conn.ListenTLS(address, certificate.Server)
					must(t, err)
					f.listeners = append(f.listeners, listener)
				}
				handler := &muxtest.Handler{Root: root}
				f.start(func() conn.Handler { return handler })
				c := f.dialListener(len(f.listeners) - 1)
				if transport == "tls" {
					c.Conn = tls.Client(c.Conn, certificate.Client)
				}
				multiplex(t, c, handler, contents)
			})
		})
	}
}

func multiplex(t *testing.T, c client, handler *muxtest.Handler, contents map[string][]byte) {
	const huge = 4 // Together they are more than the sockets hold.
	var mux muxtest.Client
	for range huge {
		c.send(mux.Get("huge", contents["huge"]))
	}
	for range 10 {
		for _, name := range []string{"empty", "small", "medium", "large", "missing"} {
			c.send(mux.Get(name, contents[name]))
		}
	}
	testenv.Eventually(t, "the handler reads a ping while its output is full", func() bool {
		c.send(mux.Ping())
		return handler.ReadWhileFull.Load() > 0
	})
	for id := range huge {
		c.send(mux.Cancel(id))
	}

	must(t, c.SetReadDeadline(time.Now().Add(30*time.Second)))
	for buf := make([]byte, 64<<10); mux.Open > 0; {
		n, err := c.Read(buf)
		must(t, err)
		must(t, mux.Receive(buf[:n]))
	}
	endings := map[string]muxtest.Kind{"huge": muxtest.Cancelled, "missing": muxtest.Failed, "": muxtest.Pong}
	for id, reply := range mux.Replies {
		if want := cmp.Or(endings[reply.Name], muxtest.End); reply.Ended != want {
			t.Errorf("ID %d (%s) ended with kind %d, want %d: %s", id, reply.Name, reply.Ended, want, reply.Error)
		}
	}
	c.send(mux.Get("huge", contents["huge"])).receive(1) // The client leaves with a transfer open.
}

// Direct reads need a second descriptor, which is opened by name.
func TestAFileReplacedBeforeItIsOpenedForDirectReads(t *testing.T) {
	old, replacement := noise()[:1<<20], noise()[1:][:1<<20]
	eachServer(t, func(t *testing.T, f *fixture) {
		root, dir := rootWith(t, map[string][]byte{"file": old, "new": replacement})
		f.config.Tuning.Body = conn.BodyDirect
		f.serve(func(c *conn.Conn) {
			file, err := c.Open(root, []byte("file"))
			if err != nil {
				return
			}
			defer file.Close()
			_ = os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, "file")) // The second client shows that it worked.
			c.SendFile(file, 0, file.Size())
			c.Close()
		})
		f.dial().expect(string(old)).expectEnd()
		f.dial().expect(string(replacement)).expectEnd()
	})
}
