package wire

import "encoding/binary"

// AppendInt appends a number that is not negative, as a varint.
func AppendInt[T ~int | ~int32 | ~int64 | ~uint32](dst []byte, n T) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

// AppendBytes appends a length and that many bytes.
func AppendBytes[T ~string | ~[]byte](dst []byte, b T) []byte {
	return append(AppendInt(dst, len(b)), b...)
}

// AppendExtent appends an offset and a length.
func AppendExtent(dst []byte, e Extent) []byte { return AppendInt(AppendInt(dst, e.Offset), e.Length) }

// Decoder consumes Data. After its first error every read gives zero, so a
// caller can decode several fields and check once.
type Decoder struct {
	Data []byte
	Err  error
}

// Fail records an error, unless there is one already.
func (d *Decoder) Fail(format string, args ...any) {
	if d.Err == nil {
		d.Err = Damaged(format, args...)
	}
	d.Data = nil
}

// Uvarint reads an unsigned varint.
func (d *Decoder) Uvarint() uint64 {
	v, n := binary.Uvarint(d.Data)
	if n <= 0 {
		d.Fail("a number is cut short")
		return 0
	}
	d.Data = d.Data[n:]
	return v
}

// Varint reads a zigzag varint.
func (d *Decoder) Varint() int64 {
	v := d.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Int reads a varint from 0 to limit.
func (d *Decoder) Int(limit int64) int64 {
	v := d.Uvarint()
	if limit < 0 || v > uint64(limit) {
		d.Fail("%d is above the limit of %d", v, limit)
		return 0
	}
	return int64(v)
}

// Count reads how many items follow, each of at least itemSize bytes.
func (d *Decoder) Count(itemSize int) int { return int(d.Int(int64(len(d.Data) / itemSize))) }

// Take returns the next n bytes, without a copy.
func (d *Decoder) Take(n int) []byte {
	if n > len(d.Data) {
		d.Fail("%d bytes are wanted and %d are left", n, len(d.Data))
		return nil
	}
	b := d.Data[:n:n]
	d.Data = d.Data[n:]
	return b
}

// Bytes reads what AppendBytes wrote, without a copy.
func (d *Decoder) Bytes() []byte { return d.Take(d.Count(1)) }

// Uint64 reads 8 little-endian bytes.
func (d *Decoder) Uint64() uint64 {
	if b := d.Take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Extent reads the place of a block in an object of the given size.
func (d *Decoder) Extent(size int64) Extent {
	e := Extent{Offset: d.Int(size), Length: d.Int(size)}
	if !e.Within(size) {
		d.Fail("a block lies outside its object")
	}
	return e
}

// Magic reads the bytes that name a format, and then its version.
func (d *Decoder) Magic(magic string, version uint64) {
	if string(d.Take(len(magic))) != magic {
		d.Fail("the magic is not %q", magic)
	}
	if got := d.Uvarint(); got != version {
		d.Fail("its format version is %d, and this orcsmith reads version %d", got, version)
	}
}

// End returns the first error, or one about bytes that are left over.
func (d *Decoder) End() error {
	if len(d.Data) > 0 {
		d.Fail("%d bytes are left over", len(d.Data))
	}
	return d.Err
}
