// Package promise pins the spellings that scripts depend on: commands, flags, routes
// and the members of JSON. Each is a line of testdata/promised.txt, and no line may go.
package promise

import (
	"cmp"
	"encoding"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const file = "testdata/promised.txt"

var record = flag.Bool("record", false, "add the new spellings to "+file)

// Check fails if a promised line is not among those offered, or if an offered one is not recorded.
func Check(t *testing.T, offered []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("%q is promised, and has gone or changed: put it back", line)
		}
	}
	if *record {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, offered))))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range offered {
		if !slices.Contains(promised, line) {
			t.Errorf("%q is new: promise it by running this test with -record", line)
		}
	}
}

// statedDefault finds, in a flag's help, a default that the library fills in.
var statedDefault = regexp.MustCompile(`\(default ([^)]+)\)`)

// Commands spells a command, its flags and their defaults, and those of the commands
// under it. A hidden command is not promised.
func Commands(cmd *cobra.Command) []string {
	if cmd.Hidden {
		return nil
	}
	path := cmd.CommandPath()
	lines := []string{path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+", also "+alias)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		line := path + " --" + f.Name
		if f.Shorthand != "" {
			lines = append(lines, line+", also -"+f.Shorthand)
		}
		if f.NoOptDefVal == "" {
			line += " VALUE"
		}
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			line += ", default " + f.DefValue
		} else if stated := statedDefault.FindStringSubmatch(f.Usage); stated != nil {
			line += ", default " + stated[1]
		}
		lines = append(lines, line)
	})
	for _, child := range cmd.Commands() {
		lines = append(lines, Commands(child)...)
	}
	return lines
}

// Members spells, at every depth, the members in the JSON of each named value's type,
// with their kinds and whether they may be left out.
func Members(values map[string]any) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, members(name+" ", reflect.TypeOf(values[name]))...)
	}
	return lines
}

// members does not go into one of the enclosing types again, as a tree has no end.
func members(prefix string, t reflect.Type, enclosing ...reflect.Type) (lines []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || spellsItself(t) || slices.Contains(enclosing, t) {
		return nil
	}
	enclosing = append(slices.Clip(enclosing), t)
	for field := range t.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, members(prefix, field.Type, enclosing...)...)
		case field.IsExported() && name != "-":
			name = prefix + "." + cmp.Or(name, field.Name)
			lines = append(append(lines, strings.TrimSpace(name+" "+kindOf(field.Type)+" "+options)), members(name, field.Type, enclosing...)...)
		}
	}
	return lines
}

func kindOf(t reflect.Type) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case spellsItself(t), kind == reflect.String:
		return "text"
	case kind == reflect.Slice:
		return "list"
	case kind == reflect.Struct, kind == reflect.Map:
		return "object"
	case kind >= reflect.Int && kind <= reflect.Float64:
		return "number"
	default:
		return kind.String()
	}
}

func spellsItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}
