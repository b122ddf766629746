package meta

import (
	"bytes"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/orc/codec"
)

// Magic starts every ORC file, and ends its postscript.
const Magic = "ORC"

// Version is a version of the file format.
type Version struct{ Major, Minor uint64 }

// The versions that are read.
var (
	Version11   = Version{0, 11}
	Version12   = Version{0, 12}
	VersionPre2 = Version{1, 9999}
)

// String returns the name that Apache ORC uses.
func (v Version) String() string {
	if v == VersionPre2 {
		return "UNSTABLE-PRE-2.0"
	}
	return fmt.Sprintf("%d.%d", v.Major, v.Minor)
}

// Writer identifies the implementation that wrote a file.
type Writer uint32

// The writers. Ours is not registered with Apache ORC, so it is far from those that are.
const (
	WriterJava Writer = iota
	WriterCPP
	WriterPresto
	WriterScritchley
	WriterTrino
	WriterCUDF
	WriterOrcsmith Writer = 7117
)

// String names the implementation.
func (w Writer) String() string {
	names := [...]string{"ORC Java", "ORC C++", "Presto", "Scritchley Go", "Trino", "cuDF"}
	switch {
	case w == WriterOrcsmith:
		return "orcsmith"
	case int(w) < len(names):
		return names[w]
	default:
		return fmt.Sprintf("writer %d", uint32(w))
	}
}

// Calendar says how a file counts the days before 15 October 1582.
type Calendar uint8

// The calendars.
const (
	CalendarUnknown Calendar = iota
	CalendarHybrid
	CalendarProleptic
)

// PostScript ends a file, before one last byte that gives its length. It is never compressed.
type PostScript struct {
	FooterLength, MetadataLength int64
	Compression                  codec.Kind
	// BlockSize is zero if absent.
	BlockSize int
	// Version reads as 0.11 if absent.
	Version       Version
	WriterVersion int
	// HasMagic is false in the oldest files. Marshal always writes the magic.
	HasMagic bool
}

// Unmarshal reads a PostScript message.
func (s *PostScript) Unmarshal(data []byte) error {
	*s = PostScript{}
	return unmarshal(data, s)
}

func (s *PostScript) parse(p *parser) {
	var version []uint64
	for p.next() {
		switch p.field {
		case 1:
			s.FooterLength = p.size()
		case 2:
			s.Compression = codec.Kind(p.atMost(255))
		case 3:
			s.BlockSize = p.int()
		case 4:
			version = p.uints(version)
		case 5:
			s.MetadataLength = p.size()
		case 6:
			s.WriterVersion = p.int()
		case 8000:
			s.HasMagic = p.string() == Magic
		}
	}
	s.Version = Version11
	if len(version) > 0 {
		version = append(version, 0)
		s.Version = Version{version[0], version[1]}
	}
}

// Marshal appends a PostScript message, without the length byte.
func (s *PostScript) Marshal(dst []byte) []byte {
	dst = putNonZero(putUint(putUint(dst, 1, s.FooterLength), 2, s.Compression), 3, s.BlockSize)
	dst = putPacked(dst, 4, []uint64{s.Version.Major, s.Version.Minor})
	dst = putUint(putUint(dst, 5, s.MetadataLength), 6, s.WriterVersion)
	return putString(dst, 8000, Magic)
}

// Item is an entry of user metadata, or an attribute of a type.
type Item struct {
	Name  string
	Value []byte
}

func (i *Item) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			i.Name = p.string()
		case 2:
			i.Value = bytes.Clone(p.bytes())
		}
	}
}

func (i *Item) marshal(dst []byte) []byte { return putBytes(putString(dst, 1, i.Name), 2, i.Value) }

// Footer describes a whole file.
type Footer struct {
	HeaderLength, ContentLength int64
	Stripes                     []StripeInfo
	Types                       []Type
	Metadata                    []Item
	Rows                        int64
	// Statistics has one entry for each column id, or none.
	Statistics []Statistics
	// Stride is the rows in a row group. Zero means that there are no row indexes.
	Stride   int
	Writer   Writer
	Calendar Calendar
	Software string
	// Encrypted lists the ids of encrypted columns. It is never written.
	Encrypted []int
}

// Unmarshal reads a Footer message.
func (f *Footer) Unmarshal(data []byte) error {
	*f = Footer{}
	return unmarshal(data, f)
}

func (f *Footer) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			f.HeaderLength = p.size()
		case 2:
			f.ContentLength = p.size()
		case 3:
			f.Stripes = parseItem(p, f.Stripes)
		case 4:
			f.Types = parseItem(p, f.Types)
		case 5:
			f.Metadata = parseItem(p, f.Metadata)
		case 6:
			f.Rows = p.size()
		case 7:
			f.Statistics = parseItem(p, f.Statistics)
		case 8:
			f.Stride = p.int()
		case 9:
			f.Writer = Writer(p.uint())
		case 10:
			for _, variant := range parseNew[encryption](p).variants {
				f.Encrypted = append(f.Encrypted, variant.root)
			}
		case 11:
			f.Calendar = Calendar(p.atMost(uint64(CalendarProleptic)))
		case 12:
			f.Software = p.string()
		}
	}
}

// Marshal appends a Footer message.
func (f *Footer) Marshal(dst []byte) []byte {
	dst = putUint(putUint(dst, 1, f.HeaderLength), 2, f.ContentLength)
	for i := range f.Stripes {
		dst = putNested(dst, 3, f.Stripes[i].marshal)
	}
	for i := range f.Types {
		dst = putNested(dst, 4, f.Types[i].marshal)
	}
	for i := range f.Metadata {
		dst = putNested(dst, 5, f.Metadata[i].marshal)
	}
	dst = putUint(dst, 6, f.Rows)
	for i := range f.Statistics {
		dst = putNested(dst, 7, f.Statistics[i].Marshal)
	}
	dst = putNonZero(putUint(putUint(dst, 8, f.Stride), 9, f.Writer), 11, f.Calendar)
	if f.Software != "" {
		dst = putString(dst, 12, f.Software)
	}
	return dst
}

// encryption is read only as far as naming the columns needs.
type encryption struct{ variants []encryptionVariant }

type encryptionVariant struct{ root int }

func (e *encryption) parse(p *parser) {
	for p.next() {
		if p.field == 3 {
			e.variants = parseItem(p, e.variants)
		}
	}
}

func (v *encryptionVariant) parse(p *parser) { parseFields(p, p.int, &v.root) }
