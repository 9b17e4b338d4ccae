package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// maxConnMethods keeps Conn to sockets, timeouts and closing. It counts unexported methods too.
const maxConnMethods = 44

func TestConnHasFewMethods(t *testing.T) {
	needsSource(t)
	names, _ := filepath.Glob(top + "/conn/*.go")
	var methods []string
	for _, name := range names {
		if !isCode(name) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && receiverType(function) == "Conn" {
				methods = append(methods, function.Name.Name)
			}
		}
	}
	if !slices.Contains(methods, "Write") || len(methods) > maxConnMethods {
		t.Errorf("Conn has %d methods, want at most %d, with Write among them: %v", len(methods), maxConnMethods, methods)
	}
}

// receiverType returns "" for a function that is not a method.
func receiverType(function *ast.FuncDecl) string {
	if function.Recv == nil {
		return ""
	}
	return strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*")
}
