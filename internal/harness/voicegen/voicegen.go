// Package voicegen generates a switch's voice and SMS records as CSV.
//
// They are a check on the data records of cdrgen, from which they differ in shape. Numbers,
// handsets and cells are text, and each record has an id of its own. A record describes the
// subscriber whom the switch served, who is the callee in about half of them, so few columns
// follow from the caller. It is written when the call ends, so start times are out of order.
package voicegen

import (
	"bufio"
	"context"
	"io"
	"math/rand/v2"
	"time"
)

const header = "call_id,record_type,start_time,caller,callee,imsi,imei,first_cell,last_cell,radio," +
	"switch,trunk,ring_seconds,duration,cause,sms_parts,mos,tariff,charge,roaming\n"

// The types of record in which the caller is the subscriber who was served.
const (
	OutgoingCall = "MOC"
	OutgoingSMS  = "SMO"
)

// Options say which dump to generate. Equal options give equal bytes.
type Options struct {
	// Rows is the number of records. There is a subscriber for every 12.
	Rows int64
	// Seed chooses the subscribers, their contacts and the traffic.
	Seed uint64
	// Date is the midnight at which the dump starts. All dates of one seed and size share their subscribers.
	Date time.Time
}

// hourlyShare is the percentage of a day's records in each hour.
var hourlyShare = [24]float64{1, 0.5, 0.3, 0.2, 0.2, 0.5, 1.3, 3, 5.5, 7, 7.5, 7.5, 7, 6.5, 6.5, 7, 7.5, 8, 7, 5.5, 4.5, 3, 2, 1}

// Write writes a header and the records to w.
func Write(ctx context.Context, w io.Writer, o Options) error {
	day := &traffic{people: newPeople(o), date: o.Date, rng: rand.New(rand.NewPCG(o.Seed, uint64(o.Date.Unix())))}
	out := bufio.NewWriterSize(w, 256<<10)
	out.WriteString(header)
	hour, before := 0, 0.0
	for row := range o.Rows {
		done := 100 * float64(row) / float64(o.Rows)
		for hour < len(hourlyShare)-1 && done >= before+hourlyShare[hour] {
			before += hourlyShare[hour]
			hour++
		}
		second := 3600*hour + int(3600*(done-before)/hourlyShare[hour])
		if _, err := out.Write(day.appendRecord(out.AvailableBuffer(), second)); err != nil {
			return err
		}
		if row%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return out.Flush()
}
