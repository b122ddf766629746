package layout

// LakePlan is how optimize lays out the files of an adopted table. Its fields are as in [Definition].
type LakePlan struct {
	Key   string   `json:"key,omitempty"`
	Sort  []string `json:"sort,omitempty"`
	Bloom []string `json:"bloom,omitempty"`

	FPP         float64 `json:"fpp,omitempty"`
	FileSize    int64   `json:"file_size,omitempty"`
	StripeSize  int64   `json:"stripe_size,omitempty"`
	Layout      string  `json:"layout,omitempty"`
	Compression string  `json:"compression,omitempty"`
	Effort      string  `json:"effort,omitempty"`
	BloomSizing string  `json:"bloom_sizing,omitempty"`
	// KeepBuckets takes the number that starts a name such as 000003_0 for the file's bucket.
	KeepBuckets bool `json:"keep_buckets,omitempty"`
}

// Definition returns that of a table without columns which is laid out so.
func (p *LakePlan) Definition() Definition {
	return Definition{
		Key: p.Key, Sort: p.Sort, Bloom: p.Bloom, FPP: p.FPP, FileSize: p.FileSize, StripeSize: p.StripeSize,
		Layout: p.Layout, Compression: p.Compression, Effort: p.Effort, BloomSizing: p.BloomSizing,
	}
}
