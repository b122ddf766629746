package lookup

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

// Source gives the pages of a run in order, as it is merged.
type Source struct {
	Fences []Fence
	// Read returns the payload of the next page, valid until it is called again.
	Read func(Fence) ([]byte, error)
	// Groups is the number of row groups in the run.
	Groups uint32
	// Renumber, if set, gives each group's number in the merged run, or Gone. It
	// keeps the order of the groups that stay.
	Renumber []uint32

	buffer, entries []Entry
}

// Gone marks a group whose file has left the table.
const Gone = MaxGroups

// Keep limits the source to the files of root that keep accepts, and numbers their row
// groups from first. It returns those files, and the next free group number.
func (s *Source) Keep(root *Root, first uint32, keep func(id uint64) bool) ([]File, uint32) {
	s.Fences, s.Groups, s.Renumber = root.Fences, root.Groups(), slices.Repeat([]uint32{Gone}, int(root.Groups()))
	var kept []File
	for i, f := range root.Files {
		if !keep(f.ID) {
			continue
		}
		kept = append(kept, f)
		for group := root.starts[i]; group < root.starts[i+1]; group++ {
			s.Renumber[group] = first
			first++
		}
	}
	return kept, first
}

// fill decodes pages until it has an entry or the run ends.
func (s *Source) fill(ctx context.Context) error {
	for len(s.entries) == 0 && len(s.Fences) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		page, err := s.Read(s.Fences[0])
		if err != nil {
			return err
		}
		if s.buffer, err = Decode(s.buffer[:0], page, s.Fences[0], s.Groups); err != nil {
			return err
		}
		s.entries, s.Fences = s.buffer, s.Fences[1:]
		if s.Renumber != nil {
			for i, e := range s.entries {
				s.entries[i].Group = s.Renumber[e.Group]
			}
			s.entries = slices.DeleteFunc(s.entries, func(e Entry) bool { return e.Group == Gone })
		}
	}
	return nil
}

// pager cuts sorted entries into pages, and drops repeats.
type pager struct {
	write   func(page []byte) wire.Extent
	fences  []Fence
	count   int64
	last    Entry
	entries []Entry
	page    []byte
}

func (p *pager) add(e Entry) {
	if p.count > 0 && e == p.last {
		return
	}
	p.last, p.entries = e, append(p.entries, e)
	if p.count++; len(p.entries) == pageEntries {
		p.flush()
	}
}

func (p *pager) flush() {
	if len(p.entries) > 0 {
		p.page = appendPage(p.page[:0], p.entries)
		p.fences = append(p.fences, Fence{First: p.entries[0].Code, Last: p.last.Code, Extent: p.write(p.page)})
		p.entries = p.entries[:0]
	}
}

// head is a source in the merge heap, with its next entry at hand.
type head struct {
	entry  Entry
	source *Source
}

func siftDown(heap []head, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].entry.less(heap[child].entry) {
			child++
		}
		if !heap[child].entry.less(heap[i].entry) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}

func merge(ctx context.Context, out *pager, sources []*Source) error {
	var heap []head
	for _, s := range sources {
		if err := s.fill(ctx); err != nil {
			return err
		}
		if len(s.entries) > 0 {
			heap = append(heap, head{s.entries[0], s})
		}
	}
	for i := len(heap)/2 - 1; i >= 0; i-- {
		siftDown(heap, i)
	}
	for len(heap) > 0 {
		s := heap[0].source
		out.add(heap[0].entry)
		if s.entries = s.entries[1:]; len(s.entries) == 0 {
			if err := s.fill(ctx); err != nil {
				return err
			}
		}
		if len(s.entries) > 0 {
			heap[0].entry = s.entries[0]
		} else {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		siftDown(heap, 0)
	}
	out.flush()
	return nil
}

// Write merges the sources into a run that covers files. It returns the place
// of the root and the number of entries.
func Write(ctx context.Context, w *wire.Writer, files []File, sources []*Source) (wire.Extent, int64, error) {
	w.Raw([]byte(Magic))
	out := pager{write: w.Block}
	if err := merge(ctx, &out, sources); err != nil {
		return wire.Extent{}, 0, err
	}
	root := Root{Files: files, Fences: out.fences}
	return w.Block(root.encode()), out.count, w.Err
}
