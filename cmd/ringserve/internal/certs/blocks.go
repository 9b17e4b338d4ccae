package certs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// tls.X509KeyPair skips a PEM block that it cannot decode, and parses only the first
// certificate. It would accept half of a chain, so the files are checked here first.

const beginMark, endMark = "-----BEGIN", "-----END"

// A block is a decoded PEM block, with the number of its first line.
type block struct {
	*pem.Block
	line int
}

// checkBlocks returns an error if any block of a PEM file is cut short or damaged.
func checkBlocks(text []byte) error {
	blocks, err := decodeBlocks(text)
	if err != nil {
		return err
	}
	var chain []*x509.Certificate
	for _, b := range blocks {
		if b.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(b.Bytes)
		if err != nil {
			return fmt.Errorf("the certificate at line %d is damaged or unsupported: %w", b.line, err)
		}
		chain = append(chain, certificate)
	}
	return checkSignatures(chain)
}

// decodeBlocks allows text between blocks, such as comments and what openssl prints.
func decodeBlocks(text []byte) (blocks []block, err error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it holds zero bytes, so it is damaged or is not PEM text")
	}
	var open []byte // The lines so far of a block that has not ended.
	number, first := 0, 0
	for line := range bytes.Lines(text) {
		number++
		if open == nil {
			if !marksBlock(line) {
				continue
			}
			first = number
		}
		open = append(open, line...)
		if !bytes.Contains(line, []byte(endMark)) {
			continue
		}
		decoded, _ := pem.Decode(open)
		if decoded == nil || bytes.Count(open, []byte(beginMark)) != 1 {
			break
		}
		blocks, open = append(blocks, block{decoded, first}), nil
	}
	if open != nil {
		return nil, fmt.Errorf("the block at line %d is cut short or damaged", first)
	}
	return blocks, nil
}

// marksBlock reports a line that begins or ends a block, or a last line that stops within the first mark.
func marksBlock(line []byte) bool {
	if bytes.HasPrefix(line, []byte("#")) {
		return false
	}
	return bytes.Contains(line, []byte(beginMark)) || bytes.Contains(line, []byte(endMark)) || bytes.HasPrefix([]byte(beginMark), line)
}

// checkSignatures finds damage that leaves a certificate well formed. It can check only
// those whose issuer is in the same file.
func checkSignatures(chain []*x509.Certificate) error {
	issuers := map[string]*x509.Certificate{}
	for _, certificate := range chain {
		issuers[string(certificate.SubjectKeyId)] = certificate
	}
	for i, certificate := range chain {
		issuer := issuers[string(certificate.AuthorityKeyId)]
		if issuer == nil || len(certificate.AuthorityKeyId) == 0 {
			continue
		}
		err := issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature)
		_, obsolete := errors.AsType[x509.InsecureAlgorithmError](err)
		if err != nil && !obsolete && !errors.Is(err, x509.ErrUnsupportedAlgorithm) {
			return fmt.Errorf("certificate %d or its issuer is damaged: %w", i+1, err)
		}
	}
	return nil
}
