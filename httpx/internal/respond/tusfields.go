package respond

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"net/http"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/internal/upload"
)

const (
	tusVersion       = "1.0.0"
	tusExtensions    = "creation,creation-with-upload,termination,checksum,expiration"
	tusChecksumNames = "sha1,sha256,sha512,md5"
	tusMediaType     = "application/offset+octet-stream"

	statusChecksumMismatch = 460

	// maxMetadata limits Upload-Metadata, which is stored and sent back.
	maxMetadata = 4096
)

var tusChecksums = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New, "md5": md5.New}

var (
	errTusChecksum  = &refusedWrite{statusChecksumMismatch, "the body does not match Upload-Checksum, and has been discarded"}
	errTusMediaType = &refusedWrite{http.StatusUnsupportedMediaType, "a part of an upload needs Content-Type: " + tusMediaType}
)

// A creation is what a POST says of a new upload.
type creation struct {
	length             int64
	metadata, filename string
	hasPart            bool        // The POST has a body.
	checksum           *bodyDigest // It is that body's, or nil.
}

func parseCreation(r *http.Request) (c creation, err error) {
	if r.Header.Get("Upload-Concat") != "" {
		return c, badField("Upload-Concat is not supported; send the file as one upload")
	}
	if c.length, err = parseSize(r.Header, "Upload-Length"); err != nil {
		return c, err
	}
	c.metadata = strings.Join(r.Header.Values("Upload-Metadata"), ",")
	if c.filename, err = parseFilename(c.metadata); err != nil {
		return c, err
	}
	// Some clients send an empty body in chunks.
	c.hasPart = r.ContentLength > 0 || r.ContentLength < 0 && r.Header.Get("Content-Type") != ""
	if c.hasPart {
		c.checksum, err = parsePart(r.Header)
	}
	return c, err
}

func parseSize(header http.Header, field string) (int64, error) {
	size, err := strconv.ParseUint(strings.Join(header.Values(field), ","), 10, 63)
	if err != nil {
		return 0, badField("the request needs one %s, as a number of bytes", field)
	}
	return int64(size), nil
}

// parseFilename checks all of an Upload-Metadata, and returns its filename.
func parseFilename(metadata string) (string, error) {
	if len(metadata) > maxMetadata {
		return "", badField("Upload-Metadata may have at most %d bytes", maxMetadata)
	}
	values := map[string]string{}
	for pair := range strings.SplitSeq(metadata, ",") {
		key, encoded, _ := strings.Cut(strings.TrimSpace(pair), " ")
		value, err := decodeBase64(encoded)
		if _, repeated := values[key]; err != nil || repeated {
			return "", badField("Upload-Metadata must name each key once, with a space and its value in Base64")
		}
		values[key] = string(value)
	}
	filename, given := values["filename"]
	if !given {
		return "", badField("Upload-Metadata needs a filename")
	}
	return filename, upload.CheckName(filename)
}

// parsePart checks the fields that describe a part of an upload, and returns its checksum or nil.
func parsePart(header http.Header) (*bodyDigest, error) {
	mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	field := strings.Join(header.Values("Upload-Checksum"), ",")
	switch {
	case !strings.EqualFold(strings.TrimSpace(mediaType), tusMediaType):
		return nil, errTusMediaType
	case isEncoded(header):
		return nil, errPutEncoded
	}
	if err := refuseTrailer(header, "Upload-Checksum"); err != nil || field == "" {
		return nil, err
	}
	algorithm, encoded, _ := strings.Cut(field, " ")
	want, err := decodeBase64(encoded)
	if newHash := tusChecksums[algorithm]; newHash != nil && err == nil && len(want) == newHash().Size() {
		return &bodyDigest{newHash(), want}, nil
	}
	return nil, badField("Upload-Checksum needs one of %s, a space, and the sum in Base64", tusChecksumNames)
}
