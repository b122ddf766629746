// Package layers has only tests. They check the imports and the map of the whole module.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/orcsmith/orcsmith/"

var root = os.DirFS("../../..")

// layers run from the lowest up. A package may import from its own layer and from
// those before it. Each entry covers the packages under it too. Tests may import anything.
var layers = [][]string{
	{"internal/base"},
	{"column", "storage", "orcerr"},
	{"internal/value"},
	{"internal/layout"},
	{"internal/expr"},
	{"internal/orc"},
	{"orcreader", "orcwriter"},
	{"internal/plan"},
	{"sortplan"},
	{"internal/infer"},
	{"internal/extsort"},
	{"internal/index"},
	{"internal/meta"},
	{"internal/input"},
	{"internal/query"},
	{"internal/write"},
	{"internal/maint"},
	{"internal/export"},
	{"predicate", "stripecache", "table"},
	{"internal/app"},
	{"internal/harness"},
	{"bench"},
	{"cmd"},
	{"internal/testing"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
	})
}

// imports returns what each package's source imports, whatever its build tags. The
// module's own packages are relative to its root.
func imports(t *testing.T) map[string][]string {
	all := map[string][]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		found := all[path.Dir(name)]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			found = append(found, strings.TrimPrefix(imported, module))
		}
		all[path.Dir(name)] = slices.Compact(slices.Sorted(slices.Values(found)))
		return nil
	})
	if err != nil || len(all["table"]) == 0 {
		t.Fatalf("cannot read the module's source: %v", err)
	}
	return all
}

func TestImportsPointToLowerLayers(t *testing.T) {
	all := imports(t)
	for pkg, list := range all {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer: move it into one, or add one here and in docs/architecture.md", pkg)
			continue
		}
		for _, imported := range list {
			if _, ours := all[imported]; ours && layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s imports %s, which is in a higher layer: move what they share down, or pass it as an argument", pkg, imported)
			}
		}
	}
}

func TestLibrariesThatWorkAlonePullInNoArrow(t *testing.T) {
	all := imports(t)
	for _, library := range []string{"orcerr", "column", "storage", "orcreader", "orcwriter", "sortplan", "predicate", "stripecache"} {
		needed := []string{library}
		for i := 0; i < len(needed); i++ {
			for _, imported := range all[needed[i]] {
				if strings.HasPrefix(imported, "github.com/apache/arrow") {
					t.Errorf("%s pulls in %s through %s", library, imported, needed[i])
				}
				if !slices.Contains(needed, imported) {
					needed = append(needed, imported)
				}
			}
		}
	}
}

func TestTheMapNamesEveryPackageInTheOrderOfTheLayers(t *testing.T) {
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "\n## Map\n")
	rest, _, _ = strings.Cut(rest, "\n## ")
	rows := slices.DeleteFunc(strings.Split(rest, "\n"), func(line string) bool { return !strings.HasPrefix(line, "| `") })
	if len(rows) != len(layers) {
		t.Fatalf("the map has %d rows for %d layers", len(rows), len(layers))
	}
	for pkg := range imports(t) {
		if at := layerOf(pkg); at >= 0 {
			under := strings.TrimPrefix(pkg, layers[at][0]+"/")
			if !strings.Contains(rows[at], "`"+pkg+"`") && !(strings.Contains(rows[at], "`"+layers[at][0]) && strings.Contains(rows[at], "`"+under+"`")) {
				t.Errorf("row %d of the map in docs/architecture.md does not name %s", at+1, pkg)
			}
		}
	}
}
