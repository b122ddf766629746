package table

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// InspectOptions configure [Inspect]. The zero value describes the newest snapshot.
type InspectOptions struct {
	// Files, if set, names ORC files to describe on their own, in place of the table.
	Files []string
	// Progress, if set, is told the files read so far and in all, one call at a time.
	Progress func(done, total int64)
}

// InspectReport describes a table, or some ORC files. Sizes are stored bytes.
type InspectReport struct {
	// Table is nil for files that belong to no table.
	Table   *SnapshotSummary `json:"table,omitempty"`
	Rows    int64            `json:"rows"`
	Bytes   int64            `json:"bytes"`
	Stripes int              `json:"stripes"`
	// Schema includes the columns that name=value folders give.
	Schema *column.Schema `json:"schema"`
	// Columns are the top-level columns that the files store.
	Columns []ColumnSummary `json:"columns"`
	Files   []FileSummary   `json:"files"`
}

// SnapshotSummary is what a table's newest snapshot records.
type SnapshotSummary struct {
	Snapshot int64 `json:"snapshot"`
	// Adopted marks another engine's folder.
	Adopted     bool     `json:"adopted"`
	PartitionBy []string `json:"partition_by,omitempty"`
	Key         string   `json:"key,omitempty"`
	Sort        []string `json:"sort,omitempty"`
	Bloom       []string `json:"bloom,omitempty"`
	Lookups     []string `json:"lookups,omitempty"`
	// Layout is that of new files. It is empty in an adopted table that was never optimized.
	Layout     sortplan.Layout `json:"layout,omitempty"`
	RecordKey  []string        `json:"record_key,omitempty"`
	Precombine string          `json:"precombine,omitempty"`
	Timezone   string          `json:"timezone,omitempty"`
	// CDC is the format of the change events that the table takes, and CDCTables the source tables that they are of.
	CDC       string   `json:"cdc,omitempty"`
	CDCTables []string `json:"cdc_tables,omitempty"`
	// Fact is the SELECT whose result the table holds, if it is a fact.
	Fact string `json:"fact,omitempty"`
	// WriteMode is empty in an adopted table.
	WriteMode WriteMode `json:"write_mode,omitempty"`
	// DeletedRows are still in the data files, where engines that list the folder see them.
	DeletedRows int64 `json:"deleted_rows,omitempty"`
	// InputFlags are those that the table remembers, as the words of a command line.
	InputFlags []string `json:"input_flags,omitempty"`
	// Features are what a release must know to open the table. There are none in format 1.
	Features []string `json:"features,omitempty"`
	// IndexBytes includes LookupBytes.
	IndexBytes  int64 `json:"index_bytes"`
	LookupBytes int64 `json:"lookup_bytes"`
	Quarantined int64 `json:"quarantined"`
	// FilesBehind counts the files that lack the table's schema. Other engines
	// misread those until [Compact] has rewritten them.
	FilesBehind int `json:"files_behind"`
	// BehindReasons names the first few ways in which those files differ.
	BehindReasons string `json:"behind_reasons,omitempty"`
}

// ColumnSummary describes a column, with all that is nested in it.
type ColumnSummary struct {
	Name string       `json:"name"`
	Type *column.Type `json:"type"`
	// Encodings counts the stripes that use each of ORC's encodings.
	Encodings map[string]int `json:"encodings"`
	// DataBytes includes dictionaries.
	DataBytes     int64 `json:"data_bytes"`
	RowIndexBytes int64 `json:"row_index_bytes"`
	FilterBytes   int64 `json:"filter_bytes"`
	// FilterOversize is how many times more bits the bloom filters have than
	// their values need at the same false-positive rate. It is estimated from how
	// full a sample of them is, and is 0 if there are none.
	FilterOversize float64 `json:"filter_oversize,omitempty"`
	// Overlap is how many files of a partition have a range that holds a value,
	// on average over the ends of the ranges: 1 if they are disjoint. It is 0 if
	// no file has bounds for the column.
	Overlap float64 `json:"overlap,omitempty"`
}

// FileSummary describes an ORC file.
type FileSummary struct {
	// Path is relative to the table.
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows"`
	// DeletedRows are among the file's Rows, but not among the report's.
	DeletedRows int64 `json:"deleted_rows,omitempty"`
	// Format is the ORC version, and Writer the software that wrote the file.
	Format       string `json:"format"`
	Writer       string `json:"writer"`
	Compression  string `json:"compression"`
	BlockSize    int    `json:"block_size,omitempty"`
	RowGroupRows int    `json:"row_group_rows"`
	// MetadataKeys names the user metadata.
	MetadataKeys []string        `json:"metadata_keys,omitempty"`
	Stripes      []StripeSummary `json:"stripes"`
	// Behind says each way in which the file lacks its table's schema.
	Behind []string `json:"behind,omitempty"`
}

// StripeSummary describes a stripe. Its index, data and footer follow one another from Offset.
type StripeSummary struct {
	Offset      int64 `json:"offset"`
	IndexBytes  int64 `json:"index_bytes"`
	DataBytes   int64 `json:"data_bytes"`
	FooterBytes int64 `json:"footer_bytes"`
	Rows        int64 `json:"rows"`
}

// Inspect says where a table's bytes go. It reads the footer of every file and
// stripe, and a sample of the bloom filters, but no rows. A store without a
// table is described as a folder of ORC files.
func Inspect(ctx context.Context, store storage.Store, options InspectOptions) (*InspectReport, error) {
	latest, err := latestUnlessFiles(ctx, store, options.Files)
	if err != nil {
		return nil, err
	}
	if latest == nil {
		return inspectFiles(ctx, store, options)
	}
	files, err := commit.Files(ctx, store, latest)
	if err != nil {
		return nil, err
	}
	sources := make([]segment.Source, len(files))
	for i := range files {
		sources[i] = files[i].Source
	}
	report, err := sumFiles(ctx, snapshot.FindingReplaced(store), sources, latest.Definition.FileSchema(), options.Progress)
	if err != nil {
		return nil, err
	}
	report.Table, report.Schema = summarize(latest), latest.Definition.Schema()
	for i := range files {
		report.Files[i].DeletedRows, report.Rows = files[i].Deleted.Rows, report.Rows-files[i].Deleted.Rows
	}
	report.noteBehind(behind.Among(files, latest.Definition))
	return report, nil
}

// noteBehind takes files that are in the order of the report's.
func (r *InspectReport) noteBehind(files []behind.File) {
	r.Table.FilesBehind, r.Table.BehindReasons = len(files), behind.Reasons(files)
	for i := range r.Files {
		if summary := &r.Files[i]; len(files) > 0 && files[0].Path == summary.Path {
			for _, gap := range files[0].Gaps {
				summary.Behind = append(summary.Behind, gap.String())
			}
			files = files[1:]
		}
	}
}

func inspectFiles(ctx context.Context, store storage.Store, options InspectOptions) (*InspectReport, error) {
	files, err := describeFiles(ctx, store, options.Files)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Name
	}
	partitions, values := hive.Partitions(paths)
	sources := make([]segment.Source, len(files))
	for i, f := range files {
		sources[i] = segment.Source{Path: f.Name, Size: f.Size, Partition: values[i]}
	}
	report, err := sumFiles(ctx, store, sources, &column.Schema{}, options.Progress)
	if err != nil {
		return nil, err
	}
	report.Schema = &column.Schema{}
	for _, c := range report.Columns {
		if !slices.ContainsFunc(partitions, func(p column.Field) bool { return p.Name == c.Name }) {
			report.Schema.Fields = append(report.Schema.Fields, column.Field{Name: c.Name, Type: c.Type})
		}
	}
	report.Schema.Fields = append(report.Schema.Fields, partitions...)
	return report, nil
}

func summarize(s *snapshot.Snapshot) *SnapshotSummary {
	d := s.Definition
	summary := &SnapshotSummary{
		Snapshot: s.Number, Adopted: d.Adopted, Key: d.Key, Sort: d.Sort, Bloom: d.Bloom, Lookups: d.Lookups,
		RecordKey: d.RecordKey, Precombine: d.Precombine, Timezone: d.Timezone, InputFlags: d.Input.Flags(), Features: s.Features,
		IndexBytes: s.Index.Size(), Quarantined: s.Quarantined(),
	}
	if d.CDC != nil {
		summary.CDC, summary.CDCTables = d.CDC.Format, d.CDC.Tables
		if len(d.CDC.Tables) == 0 {
			summary.CDCTables = d.CDC.Sources
		}
	}
	if d.Fact != nil {
		summary.Fact = d.Fact.SQL
	}
	summary.DeletedRows, _ = s.Index.Deleted()
	if d.Optimized != nil {
		summary.Layout = sortplan.Layout(new(d.Optimized.Definition()).LayoutName())
	} else if !d.Adopted {
		summary.Layout, summary.WriteMode = sortplan.Layout(d.LayoutName()), WriteMode(d.WriteModeName())
	}
	for _, p := range d.Partitions {
		summary.PartitionBy = append(summary.PartitionBy, p.String())
	}
	for _, run := range s.Index.Lookups {
		summary.LookupBytes += run.Size
	}
	return summary
}
