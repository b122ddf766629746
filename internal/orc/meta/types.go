package meta

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// IcebergID is the attribute in which Iceberg's own writers keep a field's id.
// Its readers prefer that to the name mapping.
const IcebergID = "iceberg.id"

// Type is a node of a file's type tree. Its place in the footer's list, which
// is in pre-order, is its column id.
type Type struct {
	// Kind is ORC's number for the kind.
	Kind                     int
	Children                 []uint64
	Names                    []string
	Length, Precision, Scale int
	Attributes               []Item
}

// kinds is indexed by ORC's number for a kind.
var kinds = []column.Kind{
	column.Boolean, column.TinyInt, column.SmallInt, column.Int, column.BigInt, column.Float, column.Double,
	column.String, column.Binary, column.Timestamp, column.List, column.Map, column.Struct, column.Union,
	column.Decimal, column.Date, column.Varchar, column.Char, column.Instant,
}

func (t *Type) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			t.Kind = p.int()
		case 2:
			t.Children = p.uints(t.Children)
		case 3:
			p.spend()
			t.Names = append(t.Names, p.string())
		case 4:
			t.Length = p.int()
		case 5:
			t.Precision = p.int()
		case 6:
			t.Scale = p.int()
		case 7:
			t.Attributes = parseItem(p, t.Attributes)
		}
	}
}

func (t *Type) marshal(dst []byte) []byte {
	dst = putPacked(putUint(dst, 1, t.Kind), 2, t.Children)
	for _, name := range t.Names {
		dst = putString(dst, 3, name)
	}
	dst = putNonZero(dst, 4, t.Length)
	if t.Precision > 0 {
		dst = putUint(putUint(dst, 5, t.Precision), 6, t.Scale)
	}
	for i := range t.Attributes {
		dst = putNested(dst, 7, t.Attributes[i].marshal)
	}
	return dst
}

// Types returns the footer's type list for a schema.
func Types(schema *column.Schema) []Type {
	return appendTypes(nil, &column.Type{Kind: column.Struct, Fields: schema.Fields, Attributes: schema.Attributes})
}

func appendTypes(list []Type, t *column.Type) []Type {
	id := len(list)
	node := Type{Kind: slices.Index(kinds, t.Kind), Length: t.Length, Precision: t.Precision, Scale: t.Scale}
	for _, name := range slices.Sorted(maps.Keys(t.Attributes)) {
		node.Attributes = append(node.Attributes, Item{name, []byte(t.Attributes[name])})
	}
	list = append(list, Type{})
	for _, f := range t.Fields {
		node.Children = append(node.Children, uint64(len(list)))
		if t.Kind == column.Struct {
			node.Names = append(node.Names, f.Name)
		}
		list = appendTypes(list, f.Type)
	}
	list[id] = node
	return list
}

// Column is a node of a checked type tree.
type Column struct {
	Type *column.Type
	// Parent is the id of the enclosing column, or -1 for the root.
	Parent int
	// End is the id after that of the column's last descendant.
	End int
}

// treeBuilder checks a footer's types as it converts them.
type treeBuilder struct {
	footer  *Footer
	columns []Column
}

func buildColumns(footer *Footer) ([]Column, error) {
	if n := len(footer.Types); n == 0 || n > MaxColumns {
		return nil, fault.Data("it has %d types; from 1 to %d are read", n, MaxColumns)
	}
	b := treeBuilder{footer: footer}
	if err := b.add(-1, 0); err != nil {
		return nil, err
	}
	if len(b.columns) != len(footer.Types) {
		return nil, fault.Data("type %d is not part of the schema", len(b.columns))
	}
	return b.columns, nil
}

func (b *treeBuilder) add(parent, depth int) error {
	if depth > MaxDepth {
		return fault.Data("types are nested more than %d deep", MaxDepth)
	}
	id := len(b.columns)
	t, err := b.convert(id)
	if err != nil {
		return err
	}
	b.columns = append(b.columns, Column{Type: t, Parent: parent})
	node := &b.footer.Types[id]
	for i, child := range node.Children {
		if child != uint64(len(b.columns)) || child >= uint64(len(b.footer.Types)) {
			return fault.Data("type %d has child %d, which is out of order or missing", id, child)
		}
		if err := b.add(id, depth+1); err != nil {
			return err
		}
		field := column.Field{Type: b.columns[child].Type}
		if t.Kind == column.Struct {
			field.Name = node.Names[i]
		}
		t.Fields = append(t.Fields, field)
	}
	b.columns[id].End = len(b.columns)
	return nil
}

// The lengths that ORC Java gives a char or varchar that declares none.
const defaultCharLength, defaultVarcharLength = 255, 256

func (b *treeBuilder) convert(id int) (*column.Type, error) {
	node := &b.footer.Types[id]
	if node.Kind >= len(kinds) {
		return nil, fault.Data("type %d is of kind %d, which is not supported", id, node.Kind)
	}
	t := &column.Type{Kind: kinds[node.Kind]}
	if !childrenFit(t.Kind, node) {
		return nil, fault.Data("type %d is a %v with %d children and %d names", id, t.Kind, len(node.Children), len(node.Names))
	}
	switch t.Kind {
	case column.Char:
		t.Length = cmp.Or(node.Length, defaultCharLength)
	case column.Varchar:
		t.Length = cmp.Or(node.Length, defaultVarcharLength)
	case column.Decimal:
		t.Precision, t.Scale = node.Precision, node.Scale
		if t.Precision == 0 {
			t.Precision, t.Scale = column.MaxPrecision, b.undeclaredScale(id)
		}
		if t.Precision > column.MaxPrecision || t.Scale > t.Precision {
			return nil, fault.Data("type %d is decimal(%d,%d), which is not valid", id, t.Precision, t.Scale)
		}
	}
	if len(node.Attributes) > 0 {
		t.Attributes = make(map[string]string)
	}
	for _, a := range node.Attributes {
		t.Attributes[a.Name] = string(a.Value)
	}
	return t, nil
}

func childrenFit(kind column.Kind, node *Type) bool {
	const maxVariants = 256
	switch n := len(node.Children); kind {
	case column.Struct:
		return n == len(node.Names)
	case column.List:
		return n == 1
	case column.Map:
		return n == 2
	case column.Union:
		return n >= 1 && n <= maxVariants
	default:
		return n == 0
	}
}

// undeclaredScale chooses a scale for a Hive 0.11 decimal, where each value
// has its own. It is 18, so that files agree, unless the file's statistics show
// that more digits are needed on one side of the point.
func (b *treeBuilder) undeclaredScale(id int) int {
	scale := 18
	if id >= len(b.footer.Statistics) || b.footer.Statistics[id].Decimal == nil {
		return scale
	}
	stats, most := b.footer.Statistics[id].Decimal, column.MaxPrecision
	for i, text := range []string{stats.Sum.Value, stats.Min.Value, stats.Max.Value} {
		whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
		scale = max(scale, len(strings.TrimRight(fraction, "0")))
		if isBound := i > 0; isBound {
			most = min(most, column.MaxPrecision-len(whole))
		}
	}
	return max(0, min(scale, most))
}
