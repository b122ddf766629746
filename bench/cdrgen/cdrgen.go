// Package cdrgen generates mobile data call detail records (CDRs) as CSV.
//
// The records have the structure of a real dump. A subscriber fixes the SIM, the
// handset and the plan; a session fixes the address and the gateway; a cell fixes
// the area and the region; byte counts are noisy. Rows come in arrival order, so
// the records of thousands of open sessions are interleaved. Memory is bounded,
// whatever the number of rows.
package cdrgen

import (
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Key is the column that identifies a subscriber.
const Key = "msisdn"

// Schema gives the generated columns and their types, as ORC spells them.
const Schema = "struct<record_type:string,event_time:timestamp,seq_no:bigint,duration:bigint," +
	"bytes_up:bigint,bytes_down:bigint,charge:decimal(18,4),close_cause:string," +
	"msisdn:bigint,imsi:bigint,iccid:string,imei:bigint,handset:string,plan:string,segment:string," +
	"roaming:boolean,home_network:string," +
	"session_id:bigint,ip_address:string,gateway:string,apn:string,qci:bigint,service:string,currency:string," +
	"cell_id:bigint,area_code:bigint,region:string,radio:string>"

// BestOrder returns the sort order that follows the data's structure:
// subscriber, session, sequence.
func BestOrder() []string { return []string{Key, "session_id", "seq_no"} }

// BloomColumns returns the three identifiers by which subscribers are looked up.
func BloomColumns() []string { return []string{Key, "imsi", "imei"} }

// Columns returns the names of the generated columns, in order.
func Columns() []string {
	var names []string
	for _, part := range strings.Split(strings.TrimPrefix(Schema, "struct<"), ",") {
		if name, _, ok := strings.Cut(part, ":"); ok {
			names = append(names, name)
		}
	}
	return names
}

// MaxDay is the last day that can be generated.
const MaxDay = 100_000

// Options say which dump to generate. Equal options give equal bytes.
type Options struct {
	// Rows is the number of records. There is a subscriber for every 60.
	Rows int64
	// Seed chooses the subscribers, the cells and the traffic.
	Seed uint64
	// Day counts from 0, which is 2 March 2026. All days of one seed draw on the
	// same subscribers and cells.
	Day int
}

// Date returns the midnight at which the dump starts.
func (o Options) Date() time.Time { return time.Date(2026, time.March, 2+o.Day, 0, 0, 0, 0, time.UTC) }

const flushBytes = 256 << 10

// Write writes a header and the records to w.
func Write(ctx context.Context, w io.Writer, o Options) error {
	if o.Rows < 0 {
		return fault.Usage("cannot generate %d rows: give 0 or more", o.Rows)
	}
	if o.Day < 0 || o.Day > MaxDay {
		return fault.Usage("cannot generate day %d: give a day from 0 to %d", o.Day, MaxDay)
	}
	day := newTraffic(o, rand.New(rand.NewPCG(o.Seed, uint64(o.Day))))
	buf := make([]byte, 0, flushBytes+1024)
	buf = append(append(buf, strings.Join(Columns(), ",")...), '\n')
	for row := range o.Rows {
		buf = day.appendRecord(buf, row)
		if len(buf) < flushBytes {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := w.Write(buf); err != nil {
			return err
		}
		buf = buf[:0]
	}
	_, err := w.Write(buf)
	return err
}
