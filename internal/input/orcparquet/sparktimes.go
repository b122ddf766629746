package orcparquet

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
)

// calendar says which values of a Parquet file are hybrid, which is Julian before 15 October 1582.
type calendar struct {
	// Spark has one setting for INT96, and one for dates and all other instants.
	hybrid, hybridInt96 bool
	// zone is the one whose clock the writer went by, if the file tells.
	zone *string
}

func calendarOf(m *metadata.FileMetaData) calendar {
	note := m.KeyValueMetadata().FindValue
	before := func(release ...int) bool {
		version := note("org.apache.spark.version")
		if version == nil {
			// Spark began to give its version during 2.4.
			return note("org.apache.spark.sql.parquet.row.metadata") != nil && strings.HasPrefix(m.GetCreatedBy(), "parquet-mr")
		}
		var major, minor int
		_, err := fmt.Sscanf(*version, "%d.%d", &major, &minor)
		return err == nil && slices.Compare([]int{major, minor}, release) < 0
	}
	return calendar{
		hybrid:      before(3, 0) || note("org.apache.spark.legacyDateTime") != nil,
		hybridInt96: before(3, 1) || note("org.apache.spark.legacyINT96") != nil,
		zone:        note("org.apache.spark.timeZone"),
	}
}

// fixTimes finishes a leaf that share has begun. A time without a zone needs
// nothing, as Spark never writes one in the hybrid calendar.
func (f *parquetFile) fixTimes(dst, stored *column.Vector) error {
	switch {
	case dst.Type.Layout() != stored.Type.Layout():
		if err := decodeInt96(dst, stored); err != nil || !f.calendar.hybridInt96 {
			return err
		}
		return f.toProleptic(dst.Ints)
	case f.calendar.hybrid && dst.Type.Kind == column.Instant:
		return f.toProleptic(dst.Ints)
	case f.calendar.hybrid && dst.Type.Kind == column.Date:
		for i, day := range dst.Ints {
			dst.Ints[i] = decode.ProlepticDay(day)
		}
	}
	return nil
}

// toProleptic takes the table's zone if the file names none, as Spark takes its own.
func (f *parquetFile) toProleptic(instants []int64) error {
	if f.calendar.zone != nil {
		return decode.ProlepticInstants(instants, *f.calendar.zone)
	}
	return decode.ProlepticInstants(instants, f.zone.String())
}

// decodeInt96 reads nanoseconds and a Julian day, which are both signed.
func decodeInt96(dst, stored *column.Vector) error {
	const julianDay1970, secondsPerDay, microsPerDay = 2440588, 24 * 60 * 60, 24 * 60 * 60 * 1_000_000
	startTimes(dst, stored)
	for i := range stored.Len {
		if stored.IsNull(i) {
			continue
		}
		value := stored.Bytes(i)
		nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
		t := time.Unix((day-julianDay1970)*secondsPerDay, nanos)
		if day < 0 {
			// Spark counts microseconds from day 0, and lets them wrap around. So does this, to name its year.
			t = time.UnixMicro((day-julianDay1970)*microsPerDay + nanos/1000)
		}
		if day < 0 || day >= math.MaxInt64/microsPerDay {
			return fmt.Errorf("an INT96 time is in the year %d, on which engines disagree: "+
				"correct it, or write the file with spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS", t.UTC().Year())
		}
		dst.Ints[i], dst.Nanos[i] = t.Unix(), int32(t.Nanosecond())
	}
	return nil
}

// startTimes gives dst the nulls of stored, and a time of zero in every row.
func startTimes(dst, stored *column.Vector) {
	dst.Len, dst.Valid = stored.Len, append(dst.Valid[:0], stored.Valid...)
	dst.Ints, dst.Nanos = append(dst.Ints[:0], make([]int64, stored.Len)...), append(dst.Nanos[:0], make([]int32, stored.Len)...)
}

// withNTZAsTime returns an ORC type with a timestamp for each of Spark's timestamp_ntz, which is a
// marked bigint. The mark goes, or Spark would still expect a bigint in the files that we write.
func withNTZAsTime(stored *column.Type) *column.Type {
	const mark = "spark.sql.catalyst.type"
	t := *stored
	if t.Kind == column.BigInt && t.Attributes[mark] == "timestamp_ntz" {
		t.Kind, t.Attributes = column.Timestamp, maps.Clone(t.Attributes)
		delete(t.Attributes, mark)
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = withNTZAsTime(field.Type)
	}
	return &t
}

// decodeNTZ finishes a leaf that share has begun. Spark stores microseconds since 1970.
func decodeNTZ(dst, stored *column.Vector) error {
	if dst.Type.Kind == stored.Type.Kind {
		return nil
	}
	startTimes(dst, stored)
	for i, micros := range stored.Ints[:stored.Len] {
		t := time.UnixMicro(micros)
		dst.Ints[i], dst.Nanos[i] = t.Unix(), int32(t.Nanosecond())
	}
	return nil
}
