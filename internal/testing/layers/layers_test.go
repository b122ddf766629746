package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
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
	{"column", "storage", "orcerr", "spool"},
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
	for _, library := range []string{"orcerr", "spool", "column", "storage", "orcreader", "orcwriter", "sortplan", "predicate", "stripecache"} {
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

var packageName = regexp.MustCompile("`([a-z][a-z0-9/-]*)`")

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
	all, mapped := imports(t), map[string]bool{}
	for at, row := range rows {
		for _, match := range packageName.FindAllStringSubmatch(row, -1) {
			name := match[1]
			if layerOf(name) != at {
				name = layers[at][0] + "/" + name
			}
			if _, exists := all[name]; !exists && !slices.Contains(layers[at], name) {
				t.Errorf("row %d of the map in docs/architecture.md names %s, which is no package of that layer", at+1, match[1])
			}
			mapped[name] = true
		}
	}
	for pkg := range all {
		if !mapped[pkg] {
			t.Errorf("add %s to its layer's row of the map in docs/architecture.md", pkg)
		}
	}
}
