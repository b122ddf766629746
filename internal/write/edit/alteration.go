package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// Alteration is what the user asked to change. table.AlterOptions documents the fields.
type Alteration struct {
	Key         string
	Sort, Bloom []string
	Layout      string
	StripeSize  int64
	// Partitions counts only with Repartition.
	Partitions  []layout.Partition
	Repartition bool
	RecordKey   []string
	Precombine  string
	Timezone    string
	WriteMode   string
	Types       map[string]*column.Type
	Rename      map[string]string
	Drop        []string
	// Input has the flags to lay over those that the table remembers.
	Input source.Input
}

// redefinition is a table's definition before and after an alteration.
type redefinition struct {
	asked     *Alteration
	old, next *layout.Definition
	// from has, for each column of next, its position in old.
	from []int
	// changes describe the difference, for the user.
	changes []string
}

// unchanged is the redefinition of a compaction.
func unchanged(def *layout.Definition) *redefinition { return &redefinition{old: def, next: def} }

// redefine checks an alteration. If it names a new key and no order, the order is left to the planner.
func redefine(old *layout.Definition, asked *Alteration) (*redefinition, error) {
	r := &redefinition{asked: asked, old: old, next: new(*old)}
	for _, step := range []func() error{r.setColumns, r.setTypes, r.setInput, r.setZone, r.setPartitions, r.setOrder, r.setFilters, r.setLayout, r.setRecordKey, r.setChanges, r.setWriteMode} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.next = r.next.After(old)
	return r, nil
}

func (r *redefinition) note(format string, args ...any) {
	r.changes = append(r.changes, fmt.Sprintf(format, args...))
}

// noteList notes a setting, if it differs otherwise than by the names of its columns.
func (r *redefinition) noteList(setting string, old, next []string) {
	if !slices.Equal(r.surviving(old), next) {
		r.note("%s: %s", setting, cmp.Or(strings.Join(next, ", "), "none"))
	}
}

// survivor returns the position in next of the column that had exactly this name, or -1.
func (r *redefinition) survivor(old string) int {
	return slices.IndexFunc(r.from, func(at int) bool { return r.old.Columns[at].Name == old })
}

// surviving returns the new names of some old columns, without the dropped ones.
func (r *redefinition) surviving(old []string) (names []string) {
	for _, name := range old {
		if at := r.survivor(name); at >= 0 {
			names = append(names, r.next.Columns[at].Name)
		}
	}
	return names
}

// find returns the column that a flag names, by its new name or else by its old one.
func (r *redefinition) find(flag, name string) (*layout.Column, error) {
	at, err := fault.Column(r.next.Schema(), name)
	if was := r.old.Schema().Index(name); err != nil && was >= 0 {
		if at = slices.Index(r.from, was); at < 0 {
			return nil, fault.Usage("%s: column %q is being dropped", flag, name)
		}
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &r.next.Columns[at], nil
}

// findFlat is find for a list of columns that need an order. It leaves out repeats.
func (r *redefinition) findFlat(flag string, names []string) (found []string, err error) {
	for _, name := range names {
		c, err := r.find(flag, name)
		if err != nil {
			return nil, err
		}
		if c.Type.Nested() {
			return nil, fault.Usage("%s: column %q is %s, which has no order", flag, c.Name, c.Type)
		}
		if !slices.Contains(found, c.Name) {
			found = append(found, c.Name)
		}
	}
	return found, nil
}

func (r *redefinition) setZone() error {
	if zone := r.asked.Timezone; zone != "" && zone != cmp.Or(r.old.Timezone, "UTC") {
		r.next.Timezone = zone
		r.note("time zone: %s", zone)
	}
	return nil
}

func (r *redefinition) setWriteMode() error {
	if name := r.asked.WriteMode; name != "" && name != r.old.WriteModeName() {
		r.next.SetWriteMode(name)
		r.note("write mode: %s", name)
	}
	return nil
}

func (r *redefinition) setLayout() error {
	if name := r.asked.Layout; name != "" && name != r.old.LayoutName() {
		r.next.SetLayout(name)
		r.note("layout: %s", name)
	}
	if size := r.asked.StripeSize; size != 0 && size != r.next.StripeSize {
		r.next.StripeSize = size
		r.note("stripe size: %d bytes", size)
	}
	return r.next.CheckLayout()
}

func (r *redefinition) setPartitions() (err error) {
	partitions, flag := r.asked.Partitions, "--partition-by"
	if !r.asked.Repartition {
		partitions = r.old.Partitions
	}
	r.next.Partitions = nil
	for _, p := range partitions {
		if !r.asked.Repartition {
			kept := r.surviving([]string{p.Column})
			if len(kept) == 0 {
				return fault.Usage("--drop: column %q names the table's folders: choose others with --partition-by, or --partition-by none", p.Column)
			}
			p.Column = kept[0]
		}
		c, err := r.find(flag, p.Column)
		if err != nil {
			return err
		}
		p.Column = c.Name
		r.next.Partitions = append(r.next.Partitions, p)
	}
	if r.next.Partitions, err = layout.BindPartitions(r.next.Partitions, r.next.Schema()); err != nil {
		return err
	}
	if r.asked.Repartition || r.movesRows() {
		r.next.ZonePartitions()
	}
	if !r.sameFolders() {
		r.next.NameFoldersAnew()
	}
	if r.asked.Repartition && !r.sameFolders() {
		specs := make([]string, len(r.next.Partitions))
		for i, p := range r.next.Partitions {
			specs[i] = p.String()
		}
		r.note("partitions: %s", cmp.Or(strings.Join(specs, ", "), "none"))
	}
	return nil
}

// stored returns those of next's columns that files hold, and that have an order.
func (r *redefinition) stored(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		c, _ := r.next.Column(name)
		return r.next.PartitionIndex(name) >= 0 || c.Type.Nested()
	})
}

func (r *redefinition) setOrder() error {
	asked := slices.DeleteFunc(slices.Clone(r.asked.Sort), func(name string) bool {
		return slices.ContainsFunc(r.next.Partitions, func(p layout.Partition) bool { return strings.EqualFold(p.Name, name) })
	})
	order, err := r.findFlat("--sort", asked)
	if err != nil {
		return err
	}
	key := r.surviving([]string{r.old.Key})
	switch {
	case r.asked.Key != "":
		key = []string{r.asked.Key}
	case r.old.Key == "":
		key = order[:min(1, len(order))]
	case len(key) == 0:
		return fault.Usage("--drop: column %q is the table's key: choose another with --key", r.old.Key)
	}
	if key, err = r.findFlat("--key", key); err != nil {
		return err
	}
	if r.next.Key = cmp.Or(key...); r.next.PartitionIndex(r.next.Key) >= 0 {
		return fault.Usage("column %q cannot be both the key and a partition; choose another --key", r.next.Key)
	}
	if r.asked.Sort == nil {
		order = r.stored(r.surviving(r.old.Sort))
	}
	r.next.Sort = slices.Concat(key, slices.DeleteFunc(order, func(name string) bool { return name == r.next.Key }))
	r.noteList("key", []string{r.old.Key}, key)
	return nil
}

func (r *redefinition) setFilters() (err error) {
	unsupported := func(name string) bool {
		c, _ := r.next.Column(name)
		return !orcwriter.SupportsBloom(c.Type)
	}
	bloom := r.surviving(r.old.Bloom)
	if r.asked.Bloom != nil {
		if bloom, err = r.findFlat("--bloom", r.asked.Bloom); err != nil {
			return err
		}
		if at := slices.IndexFunc(bloom, unsupported); at >= 0 {
			return fault.Usage("--bloom: ORC readers disagree on the filters of column %q's type; use `orcsmith index --lookup`", bloom[at])
		}
	} else if r.rekeys() && !slices.Contains(bloom, r.next.Key) {
		bloom = append([]string{r.next.Key}, bloom...)
	}
	r.next.Bloom, r.next.Lookups = slices.DeleteFunc(r.stored(bloom), unsupported), r.stored(r.surviving(r.old.Lookups))
	r.noteList("bloom filters", r.old.Bloom, r.next.Bloom)
	return nil
}

func (r *redefinition) setRecordKey() (err error) {
	key, precombine := r.asked.RecordKey, []string{r.asked.Precombine}
	if key == nil {
		key = r.surviving(r.old.RecordKey)
	}
	if r.asked.Precombine == "" {
		precombine = r.surviving([]string{r.old.Precombine})
	}
	switch removed := r.asked.RecordKey != nil && len(key) == 0; {
	case removed && r.asked.Precombine == "":
		precombine = nil
	case r.asked.RecordKey == nil && len(key) < len(r.old.RecordKey), r.old.Precombine != "" && len(precombine) == 0:
		return fault.Usage("--drop: the table's record key needs %s: choose others with --record-key and --precombine, or --record-key none",
			strings.Join(append(slices.Clone(r.old.RecordKey), r.old.Precombine), ", "))
	case (len(key) == 0) != (len(precombine) == 0):
		return fault.Usage("--record-key and --precombine go together: of the rows with one record key, that with the greatest precombine value wins")
	}
	if r.next.RecordKey, err = r.findFlat("--record-key", key); err != nil {
		return err
	}
	precombine, err = r.findFlat("--precombine", precombine)
	r.next.Precombine = cmp.Or(precombine...)
	r.noteList("record key", r.old.RecordKey, r.next.RecordKey)
	r.noteList("precombine", []string{r.old.Precombine}, precombine)
	return err
}
