package verify

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/storage"
)

// dataFile is an ORC file to check.
type dataFile struct {
	segment.Source
	// indexed and segment are nil outside a table. segment is also nil if it is
	// damaged.
	indexed *segment.File
	segment *indexedSegment
	runs    []*lookupRun
}

// fileCheck is the state of one file's check.
type fileCheck struct {
	*verifier
	*dataFile
	orc        *decode.File
	statistics []meta.StripeStatistics

	// lock guards the rest.
	lock sync.Mutex
	// inFile lists what is wrong in the file, and inIndex what the index gets wrong
	// about it.
	inFile  []error
	inIndex []Finding
	// seen summarises each top-level column in the whole file, and keys the key column
	// in each stripe.
	seen []observed
	keys []observed
	// footer is that of any stripe.
	footer *meta.StripeFooter
}

// maxFindings bounds what is reported about one file.
const maxFindings = 10

func (v *verifier) checkFile(ctx context.Context, f *dataFile) error {
	c := &fileCheck{verifier: v, dataFile: f}
	if err := c.fail(c.run(ctx)); err != nil {
		return err
	}
	for _, err := range c.inFile[:min(len(c.inFile), maxFindings)] {
		if err := v.note(f.Path, err); err != nil {
			return err
		}
	}
	// A damaged file is no evidence against the index.
	if len(c.inFile) == 0 {
		for _, finding := range c.inIndex[:min(len(c.inIndex), maxFindings)] {
			v.damaged(finding.Object, "it does not match %s: %s", f.Path, finding.Detail)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	totals := &v.report.Totals
	totals.Files, totals.Bytes = totals.Files+1, totals.Bytes+f.Size
	if c.orc != nil {
		totals.Stripes, totals.Rows = totals.Stripes+len(c.orc.Footer.Stripes), totals.Rows+c.orc.Footer.Rows
	}
	return nil
}

// fail records err if it is damage, and otherwise returns it.
func (c *fileCheck) fail(err error) error {
	if !isDamage(err) {
		return err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.inFile = append(c.inFile, err)
	return nil
}

func (c *fileCheck) blame(object, format string, args ...any) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.inIndex = append(c.inIndex, Finding{object, fmt.Sprintf(format, args...)})
}

func (c *fileCheck) run(ctx context.Context) error {
	info, err := snapshot.Find(ctx, c.store, c.Path, c.Version)
	switch {
	case err != nil:
		return err
	case c.Version != "" && (info.Version != c.Version || info.Size != c.Size):
		return fault.Data("it has changed since it was indexed, so the index is stale; `orcsmith index` brings it up to date")
	case info.Size != c.Size:
		return fault.Data("it has %d bytes, and was written with %d", info.Size, c.Size)
	}
	// Our own files are known by their hash, and may move during the check.
	object := storage.Info{Name: c.Path, Size: c.Size, Version: c.Version}
	if c.orc, err = decode.Open("", storage.NewReaderAt(ctx, c.store, object), c.Size); err != nil {
		return err
	}
	c.statistics, err = c.orc.StripeStatistics()
	if err := c.fail(err); err != nil {
		return err
	}
	c.seen, c.keys = make([]observed, len(c.orc.Layout.FieldIDs)), make([]observed, len(c.orc.Footer.Stripes))
	c.compareTail()
	if err := c.checkStripes(ctx); err != nil || len(c.inFile) > 0 {
		return err
	}
	return c.checkWhole()
}

// compareTail stops using the index if it describes other stripes than the file has.
func (c *fileCheck) compareTail() {
	if c.segment == nil {
		return
	}
	same := slices.EqualFunc(c.indexed.Stripes, c.orc.Footer.Stripes, func(x segment.Stripe, y meta.StripeInfo) bool { return x.StripeInfo == y })
	if !same || !bytes.Equal(c.indexed.Layout.Marshal(nil), c.orc.Layout.Marshal(nil)) {
		c.blame(c.segment.Object(), "the stripes or the schema differ")
		c.segment = nil
	}
}

// maxBufferedStripe is the largest stripe that is held in memory. A larger one is read again in parts.
const maxBufferedStripe = 64 << 20

// checkStripes reads the file once from start to end, hashes it, and hands
// each stripe to a free checker.
func (c *fileCheck) checkStripes(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	body, _, err := c.store.Get(ctx, c.Path, storage.Range{Version: c.Version})
	if err != nil {
		return err
	}
	defer body.Close()
	group.Go(func() error {
		hash := xxh3.New()
		r := &hashedReader{Reader: io.TeeReader(body, hash), advance: c.advance}
		for i := range c.orc.Footer.Stripes {
			if err := c.startStripe(ctx, group, r, i); err != nil {
				return err
			}
		}
		if err := r.skipTo(c.Size); err != nil {
			return err
		}
		if got := fmt.Sprintf("%x", hash.Sum128().Bytes()); c.Hash != "" && got != c.Hash {
			return c.fail(fault.Data("its content hash is %s, and was %s when it was written", got, c.Hash))
		}
		return nil
	})
	return group.Wait()
}

func (c *fileCheck) startStripe(ctx context.Context, group *errgroup.Group, r *hashedReader, number int) error {
	var checker *stripeChecker
	select {
	case checker = <-c.checkers:
	case <-ctx.Done():
		return ctx.Err()
	}
	file, info := *c.orc, c.orc.Footer.Stripes[number]
	var err error
	if info.Length() <= maxBufferedStripe {
		checker.stored = slices.Grow(checker.stored[:0], int(info.Length()))[:info.Length()]
		err = r.readAt(checker.stored, info.Offset)
		fetched := new(decode.Fetched)
		fetched.Add(info.Offset, checker.stored)
		file.Source = fetched
	}
	if err != nil {
		c.checkers <- checker
		return err
	}
	group.Go(func() error {
		defer func() { c.checkers <- checker }()
		return c.fail(checker.check(ctx, c, &file, number))
	})
	return nil
}

// hashedReader only moves forward, so that the hash sees every byte once.
type hashedReader struct {
	io.Reader
	offset  int64
	advance func(bytes int64)
}

func (r *hashedReader) skipTo(offset int64) error {
	n, err := io.CopyN(io.Discard, r.Reader, offset-r.offset)
	r.offset += n
	r.advance(n)
	return err
}

func (r *hashedReader) readAt(dst []byte, offset int64) error {
	if err := r.skipTo(offset); err != nil {
		return err
	}
	n, err := io.ReadFull(r.Reader, dst)
	r.offset += int64(n)
	r.advance(int64(n))
	return err
}

// checkWhole checks the file's statistics, the order of its stripes, and the index's
// bounds of its key.
func (c *fileCheck) checkWhole() error {
	l, statistics := c.orc.Layout, c.orc.Footer.Statistics
	if c.footer != nil && len(statistics) == len(l.Columns) {
		for field, id := range l.FieldIDs {
			if err := checkStatistics(l, c.footer, id, &statistics[id], &c.seen[field], false); err != nil {
				return fmt.Errorf("column %s: the file's statistics %w", l.ColumnName(id), err)
			}
		}
	}
	var all observed
	for i, key := range c.keys {
		if !c.adopted() && !key.follows(&all, c.keyZone()) {
			return fault.Data("stripe %d: its keys do not follow those of the stripes before it", i)
		}
		all.merge(&key)
	}
	if c.segment != nil && all.rows > 0 {
		if err := all.within(c.indexed.Key); err != nil {
			c.blame(c.segment.Object(), "the bounds of its key %v", err)
		}
	}
	return nil
}

func (v *verifier) adopted() bool { return v.definition == nil || v.definition.Adopted }

func (v *verifier) zone() *clock.Zone {
	if v.definition == nil {
		return nil
	}
	return v.definition.Clock()
}

// keyZone returns nil unless the key is a time whose clock can go back.
func (v *verifier) keyZone() *clock.Zone {
	if zone := v.zone(); zone.Changes() {
		if key, ok := v.definition.Column(v.definition.Key); ok && key.Type.Kind == column.Timestamp {
			return zone
		}
	}
	return nil
}
