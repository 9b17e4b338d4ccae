package archive

// A Format is a kind of archive.
type Format uint8

const (
	Tar Format = iota
	Zip
)

var formats = [...]struct {
	name, mediaType string
	memberSize      int64
}{
	Tar: {"tar", "application/x-tar", memberSize},
	Zip: {"zip", "application/zip", memberSize + zipMemberSize},
}

// String returns the format's name, which is also the ending of its files and its key in a query.
func (f Format) String() string { return formats[f].name }

func (f Format) MediaType() string { return formats[f].mediaType }

// MemberSize returns the memory of one member, without its name.
func (f Format) MemberSize() int64 { return formats[f].memberSize }

// An encoding places an archive's members, and gives the bytes around their contents.
type encoding interface {
	// place puts a member at the archive's end. It appends to scratch all that the member adds to the tag.
	place(scratch []byte, member int) (identity []byte, err error)

	// finish adds what follows the last member.
	finish()

	at(offset, limit int64, scratch []byte) Piece
}
