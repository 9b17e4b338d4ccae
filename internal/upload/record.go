package upload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"
)

// A record is the stored state of a Resumable, which docs/resuming.md describes. It has a line with the
// version, a line with the terms, and two lines of progress. Those are overwritten in turn, so a write
// that is torn leaves the other whole.
const (
	recordVersion = 1
	versionFormat = "ringserve-upload %d\n"

	progressFormat = "%019d %019d %019d"
	progressSize   = 3*(19+1) + 8 + 1

	// maxRecord is above what a request's head can put in the terms.
	maxRecord = 1 << 20
)

var (
	// ErrNewer is the error for an upload that this release must leave alone.
	ErrNewer = errors.New("a newer release of the server has stored this upload")

	errDamaged = fmt.Errorf("%w: its record is damaged", ErrGone)
)

// Terms are what is fixed when a resumable upload is made. The package uses only Name, Length, Owner and Stranger.
type Terms struct {
	Name     string `json:"name"`
	Length   int64  `json:"length"`
	Owner    string `json:"owner"` // A user's name, or a stranger's address.
	Stranger bool   `json:"stranger,omitempty"`
	Metadata string `json:"metadata,omitempty"`

	IfMatch           []byte `json:"if_match"`
	IfNoneMatch       []byte `json:"if_none_match"`
	IfUnmodifiedSince []byte `json:"if_unmodified_since"`
}

type record struct {
	Terms
	MadeFolders int `json:"made_folders,omitempty"` // How many of the name's innermost folders were made for it.

	progress   progress
	progressAt int64 // Where the first line of progress begins.
}

type progress struct {
	sequence int64
	offset   int64 // These bytes are on disk. It is the length only when the file has its name.
	time     int64 // In nanoseconds since 1970.
}

func (p progress) encode() []byte {
	line := fmt.Appendf(nil, progressFormat, p.sequence, p.offset, p.time)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

// create writes a new record, without syncing it.
func (r *record) create(file Node, now time.Time) error {
	terms, err := json.Marshal(r)
	if err != nil {
		return err
	}
	head := fmt.Appendf(nil, versionFormat+"%s\n", recordVersion, terms)
	r.progress, r.progressAt = progress{time: now.UnixNano()}, int64(len(head))
	_, err = file.WriteAt(append(head, bytes.Repeat(r.progress.encode(), 2)...), 0)
	return err
}

// writeProgress overwrites the line that belongs to the sequence number, without syncing it.
func (r *record) writeProgress(file Node) error {
	_, err := file.WriteAt(r.progress.encode(), r.progressAt+r.progress.sequence%2*progressSize)
	return err
}

func readRecord(file Node) (r record, err error) {
	text, err := io.ReadAll(io.NewSectionReader(file, 0, maxRecord))
	if err != nil {
		return r, err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), versionFormat, &version); err == nil && version > recordVersion {
		return r, ErrNewer
	}
	parts := bytes.SplitN(text, []byte("\n"), 3)
	if version != recordVersion || len(parts) != 3 || len(parts[2]) != 2*progressSize || json.Unmarshal(parts[1], &r) != nil {
		return r, errDamaged
	}
	r.progress.sequence, r.progressAt = -1, int64(len(text)-2*progressSize)
	for _, line := range [][]byte{parts[2][:progressSize], parts[2][progressSize:]} {
		var p progress
		_, err := fmt.Sscanf(string(line), progressFormat, &p.sequence, &p.offset, &p.time)
		if err == nil && bytes.Equal(line, p.encode()) && p.sequence > r.progress.sequence {
			r.progress = p
		}
	}
	if r.progress.sequence < 0 {
		return r, errDamaged
	}
	return r, nil
}
