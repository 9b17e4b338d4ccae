package upload

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These are the limits on a new name.
const (
	maxDepth   = 64
	maxSegment = 255
	maxName    = 2048
)

// A staged file's name is one of these and an ID. Other processes and later releases rely on them.
const (
	stagedPrefix    = ".ringserve-upload-"
	temporaryPrefix = stagedPrefix + "tmp-"
	keptPrefix      = stagedPrefix + "kept-"
)

// ErrBadName is wrapped by the errors of CheckName.
var ErrBadName = errors.New("this name cannot be used")

// CheckName returns why a path without a slash at either end may not be made, or nil.
func CheckName(name string) error {
	var cause string
	switch {
	case !utf8.ValidString(name):
		cause = "it is not UTF-8"
	case strings.ContainsFunc(name, unicode.IsControl):
		cause = "it has a control character"
	case len(name) > maxName:
		cause = fmt.Sprintf("the path is longer than %d bytes", maxName)
	case strings.Count(name, "/") >= maxDepth:
		cause = fmt.Sprintf("it is more than %d folders deep", maxDepth)
	}
	for segment := range strings.SplitSeq(name, "/") {
		switch {
		case segment == "":
			cause = "it is empty"
		case segment[0] == '.':
			cause = "it starts with a dot"
		case len(segment) > maxSegment:
			cause = fmt.Sprintf("it is longer than %d bytes", maxSegment)
		}
	}
	if cause == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrBadName, cause)
}

// IsStaged reports whether a segment of a path is reserved for staged files. It does not allocate.
func IsStaged(path []byte) bool {
	return bytes.HasPrefix(path, []byte(stagedPrefix)) || bytes.Contains(path, []byte("/"+stagedPrefix))
}

// secretPrefix makes a secret a reserved name, so that it is never a file's. What follows has the form of a
// link's signature, which package redact masks in every log.
const secretPrefix = stagedPrefix + "v1."

// NewSecret returns a segment for the URL of a Resumable.
func NewSecret() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return fmt.Sprintf("%s%x", secretPrefix, random)
}

// HasSecret reports whether a path's last segment looks like one from NewSecret. It does not allocate.
func HasSecret(path []byte) bool { return bytes.HasPrefix(lastSegment(path), []byte(secretPrefix)) }

// SecretOf returns that segment.
func SecretOf(path []byte) string { return string(lastSegment(path)) }

func lastSegment(path []byte) []byte { return path[bytes.LastIndexByte(path, '/')+1:] }

// isID reports whether text can be part of a staged file's name.
func isID(text string) bool {
	return text != "" && len(text) <= 128 && !strings.ContainsAny(text, "/\x00")
}
