package respond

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

	"github.com/ringserve/ringserve/httpx/internal/digest"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/files"
)

// digestTimeout is how long ?sha256 waits. It is below the timeouts of most clients and proxies.
const digestTimeout = 20 * time.Second

var (
	errNotYet    = errors.New("the digest is being computed, so ask again")
	errNoDigests = errors.New("this server does not compute digests")
)

// asksBareDigest reports whether a query has sha256 without a value. A server without digests refuses
// that, but ignores sha256=HEX, which some links carry to bypass caches.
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

func versionOf(file *files.File) digest.Version {
	when := func(t time.Time) unix.Timespec { return unix.Timespec{Sec: t.Unix(), Nsec: int64(t.Nanosecond())} }
	return digest.Version{Device: file.Device(), Inode: file.Inode(), Size: file.Size(), Modified: when(file.ModTime()), Changed: when(file.ChangeTime())}
}

// addDigest adds Repr-Digest (RFC 9530) for the file that was just opened, if that is known.
func (x *Exchange) addDigest(fields *message.Fields) {
	if sum, known := x.service.Digests.Want(versionOf(x.file), x.finding.mount.Root, x.responder.target.Path); known {
		fields.End(append(base64.StdEncoding.AppendEncode(append(fields.Begin("Repr-Digest"), "sha-256=:"...), sum[:]), ':'))
	}
}

// answerDigest answers ?sha256 for the file that was just opened.
func (x *Exchange) answerDigest(file *files.File) {
	service, root, version := x.service, x.finding.mount.Root, versionOf(file)
	onDisk, name, timeout := bytes.Clone(x.responder.target.Path), bytes.Clone(x.name), min(digestTimeout, x.service.IdleTimeout/2)
	unmet := plan.CheckWithoutValidators(x.request)
	x.startHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		switch sum, err := service.Digests.Await(ctx, version, root, onDisk); {
		case err == nil:
			w.Header().Set("Cache-Control", "private, no-cache")
			if answerUnmet(w, unmet) {
				return
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			fmt.Fprint(w, checksumLine(sum, path.Base(string(name))))
		case errors.Is(err, digest.ErrChanged):
			failHandler(w, http.StatusServiceUnavailable, err)
		case isAny(err, context.DeadlineExceeded, context.Canceled):
			failHandler(w, http.StatusServiceUnavailable, errNotYet)
		default:
			failHandler(w, statusOf(err, name, service.Log), nil)
		}
	}), service.digesting)
}

// checksumLine formats a line as sha256sum does, which marks an escaped name with a backslash.
func checksumLine(sum digest.Sum, name string) string {
	mark, escaped := "", strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name)
	if escaped != name {
		mark = `\`
	}
	return fmt.Sprintf("%s%x  %s\n", mark, sum, escaped)
}
