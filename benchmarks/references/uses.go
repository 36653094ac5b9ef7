// Prints what go/types makes of each identifier below a folder, given with its import path. See compilers.py.
package main

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

var files = token.NewFileSet()
var standard = importer.ForCompiler(files, "source", nil)
var root, module = os.Args[1], os.Args[2]

type tree map[string]*types.Package

func (t tree) Import(path string) (*types.Package, error) {
	if !strings.HasPrefix(path+"/", module+"/") {
		return standard.Import(path)
	}
	if t[path] == nil {
		found, _ := build.ImportDir(root+path[len(module):], 0)
		t[path] = t.check(path, found.Dir, append(found.GoFiles, found.TestGoFiles...))
		defer t.check(path+"_test", found.Dir, found.XTestGoFiles)
	}
	return t[path], nil
}

func (t tree) check(path, folder string, names []string) *types.Package {
	var parsed []*ast.File
	for _, name := range names {
		file, _ := parser.ParseFile(files, filepath.Join(folder, name), nil, 0)
		parsed = append(parsed, file)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}}
	checked, _ := (&types.Config{Importer: t, Error: func(error) {}}).Check(path, files, parsed, info)
	for _, file := range parsed {
		for node := range ast.Preorder(file) {
			if name, ok := node.(*ast.Ident); ok {
				target := "\t0"
				if object := info.Uses[name]; object != nil {
					target = place(object.Pos())
				} else if info.Defs[name] != nil {
					target = place(name.Pos())
				}
				fmt.Printf("%s\t%s\t%s\n", name.Name, place(name.Pos()), target)
			}
		}
	}
	return checked
}

func place(position token.Pos) string {
	at := files.Position(position)
	if name, inside := strings.CutPrefix(at.Filename, root+"/"); inside {
		return fmt.Sprintf("%s\t%d", name, at.Line)
	}
	return "-\t0"
}

func main() {
	packages := tree{}
	filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() {
			packages.Import(module + path[len(root):])
		}
		return nil
	})
}
