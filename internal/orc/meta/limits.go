package meta

// Limits on what a file may declare. Compression and run lengths expand so
// much that a file's size bounds nothing.
const (
	// MaxSectionSize bounds a footer, the stripe statistics or one index
	// stream, stored or decompressed.
	MaxSectionSize = 128 << 20
	// MaxItems bounds the entries of all lists in one such section.
	MaxItems = 4 << 20
	// MaxColumns bounds a file's types, nested ones included.
	MaxColumns = 100_000
	// MaxDepth bounds the nesting of types.
	MaxDepth = 100
	// MaxStripeRows bounds the rows of one stripe.
	MaxStripeRows = 1<<31 - 1
)
