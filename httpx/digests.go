package httpx

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/digest"
)

// digestPatience is how long ?sha256 waits. It is below the timeouts of most clients and proxies.
const digestPatience = 20 * time.Second

var (
	errNotYet    = errors.New("the digest is being computed, so ask again")
	errNoDigests = errors.New("this server does not compute digests")
)

// asksBareDigest reports whether a query has sha256 without a value. A server without digests
// refuses that, but ignores sha256=HEX, which some links carry to get past caches.
func asksBareDigest(query []byte) bool {
	for len(query) > 0 {
		var pair []byte
		pair, query, _ = bytes.Cut(query, []byte("&"))
		if string(pair) == "sha256" || string(pair) == "sha256=" {
			return true
		}
	}
	return false
}

func versionOf(file *conn.File) digest.Version {
	when := func(t time.Time) unix.Timespec { return unix.Timespec{Sec: t.Unix(), Nsec: int64(t.Nanosecond())} }
	return digest.Version{Device: file.Device(), Inode: file.Inode(), Size: file.Size(), Modified: when(file.ModTime()), Changed: when(file.ChangeTime())}
}

// appendDigest adds Repr-Digest (RFC 9530) for the file that was just opened, if that is known.
func (x *exchange) appendDigest(head []byte) []byte {
	sum, known := x.driver.server.digests.Want(versionOf(x.file), x.finding.mount.Root, x.driver.target.Path)
	if !known {
		return head
	}
	return append(base64.StdEncoding.AppendEncode(append(head, "Repr-Digest: sha-256=:"...), sum[:]), ":\r\n"...)
}

// answerDigest is ?sha256, for the file that was just opened.
func (x *exchange) answerDigest(file *conn.File) {
	server, root, version := x.driver.server, x.finding.mount.Root, versionOf(file)
	onDisk, name, patience := bytes.Clone(x.driver.target.Path), bytes.Clone(x.name), min(digestPatience, x.settings.idleTimeout/2)
	x.startHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		switch sum, err := server.digests.Await(ctx, version, root, onDisk); {
		case err == nil:
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "private, no-cache")
			fmt.Fprint(w, checksumLine(sum, path.Base(string(name))))
		case errors.Is(err, digest.ErrChanged):
			failHandler(w, http.StatusServiceUnavailable, err)
		case isAny(err, context.DeadlineExceeded, context.Canceled):
			failHandler(w, http.StatusServiceUnavailable, errNotYet)
		default:
			failHandler(w, statusOf(err, name, server.log), nil)
		}
	}), server.digesting)
}

// checksumLine is as sha256sum writes it, which marks an escaped name with a backslash.
func checksumLine(sum digest.Sum, name string) string {
	mark, escaped := "", strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name)
	if escaped != name {
		mark = `\`
	}
	return fmt.Sprintf("%s%x  %s\n", mark, sum, escaped)
}
