package respond

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"hash"
	"io"
	"net/http"
	"strings"
)

// digestFields are those of RFC 9530. They agree for a whole body without a coding.
var digestFields = []string{"Content-Digest", "Repr-Digest"}

// digestAlgorithms are those that RFC 9530 has not deprecated.
var digestAlgorithms = map[string]func() hash.Hash{"sha-256": sha256.New, "sha-512": sha512.New}

// bodyDigests is what a request says of its body, by algorithm.
type bodyDigests map[string]*bodyDigest

type bodyDigest struct {
	hash.Hash
	want []byte
}

// parseBodyDigests refuses a field that could not be checked, since its sender relies on the check.
func parseBodyDigests(header http.Header) (bodyDigests, error) {
	digests := bodyDigests{}
	for _, field := range digestFields {
		if err := refuseTrailer(header, field); err != nil {
			return nil, err
		}
		if values := header.Values(field); len(values) > 0 {
			if err := digests.addField(field, strings.Join(values, ",")); err != nil {
				return nil, err
			}
		}
	}
	return digests, nil
}

// refuseTrailer fails if a request announces a field as a trailer, since trailers are dropped.
func refuseTrailer(header http.Header, field string) error {
	if strings.Contains(strings.ToLower(strings.Join(header.Values("Trailer"), ",")), strings.ToLower(field)) {
		return badField("%s is checked only as a header field, not as a trailer", field)
	}
	return nil
}

// decodeBase64 takes text with or without its padding.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

func (d bodyDigests) addField(field, list string) error {
	known := false
	for member := range strings.SplitSeq(list, ",") {
		member, _, _ = strings.Cut(member, ";") // No parameter is defined.
		algorithm, value, _ := strings.Cut(strings.TrimSpace(member), "=")
		algorithm = strings.ToLower(algorithm)
		newHash := digestAlgorithms[algorithm]
		if newHash == nil {
			continue
		}
		digest := &bodyDigest{Hash: newHash()}
		var err error
		digest.want, err = decodeBase64(strings.Trim(value, ":"))
		if err != nil || len(digest.want) != digest.Size() || value[0] != ':' || value[len(value)-1] != ':' {
			return badField("%s must be written as %s=:BASE64:", field, algorithm)
		}
		if earlier := d[algorithm]; earlier != nil && !bytes.Equal(earlier.want, digest.want) {
			return badField("the request has two different %s digests", algorithm)
		}
		d[algorithm], known = digest, true
	}
	if !known {
		return badField("%s needs sha-256 or sha-512", field)
	}
	return nil
}

// writer returns what the body must be written to, or nil.
func (d bodyDigests) writer() io.Writer {
	if len(d) == 0 {
		return nil
	}
	var hashes []io.Writer
	for _, digest := range d {
		hashes = append(hashes, digest)
	}
	return io.MultiWriter(hashes...)
}

func (d bodyDigests) verify() error {
	for algorithm, digest := range d {
		if got := digest.Sum(nil); !bytes.Equal(got, digest.want) {
			return badField("the body does not match its digest; what arrived has %s=:%s:", algorithm, base64.StdEncoding.EncodeToString(got))
		}
	}
	return nil
}
