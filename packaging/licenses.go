package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	licenseFile = regexp.MustCompile(`(?i)^(un)?(licen[cs]e|copying)([-_.].*)?$`)
	noticeFile  = regexp.MustCompile(`(?i)^(notice|patents)([-_.].*)?$`)
)

const preface = `Oribi's programs contain the software below, each under the terms that follow its name.

DuckDB is linked as its makers' static library, the module go.duckdb.org/libduckdb. That library in turn
contains other software, such as RE2, Zstandard and ICU, whose notices are kept with DuckDB's source:
https://github.com/duckdb/duckdb, under third_party/ and extension/.
`

// module is a module that is linked, and the directories of its packages that are.
type module struct {
	name, root string
	packages   []string
}

// licenses returns the terms of all that some programs link, on this platform.
func licenses(programs []string) (string, error) {
	modules, err := linkedModules(programs)
	if err != nil {
		return "", err
	}
	out := bytes.NewBufferString(preface)
	for _, m := range modules {
		files, err := m.terms()
		if err != nil {
			return "", err
		}
		for _, file := range files {
			text, err := os.ReadFile(filepath.Join(m.root, file))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(out, "\n%s\n%s: %s\n%[1]s\n\n%[4]s\n", strings.Repeat("=", 100), m.name, file, bytes.TrimRight(text, "\r\n"))
		}
	}
	return out.String(), nil
}

func linkedModules(programs []string) ([]*module, error) {
	list := exec.Command("go", append([]string{"list", "-deps", "-json=Dir,Module"}, programs...)...)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	byPath := map[string]*module{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p struct {
			Dir    string
			Module *struct {
				Path, Version, Dir string
				Main               bool
			}
		}
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		if p.Module == nil || p.Module.Main {
			continue
		}
		if byPath[p.Module.Path] == nil {
			byPath[p.Module.Path] = &module{name: p.Module.Path + " " + p.Module.Version, root: p.Module.Dir}
		}
		byPath[p.Module.Path].packages = append(byPath[p.Module.Path].packages, p.Dir)
	}
	// Go's own terms are those of golang.org/x, and some distributions move them out of GOROOT.
	if sys := byPath["golang.org/x/sys"]; sys != nil {
		byPath[""] = &module{name: "The Go runtime and standard library", root: sys.root}
	}
	var modules []*module
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		modules = append(modules, byPath[path])
	}
	return modules, nil
}

// terms returns the licences and notices in the module's root, and in any
// directory between that and a linked package, where borrowed code keeps its own.
func (m *module) terms() ([]string, error) {
	dirs := map[string]bool{".": true}
	for _, dir := range m.packages {
		dir, err := filepath.Rel(m.root, dir)
		if err != nil {
			return nil, err
		}
		for ; !dirs[dir]; dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	var files []string
	licensed := false
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		entries, err := os.ReadDir(filepath.Join(m.root, dir))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := entry.Name()
			if entry.IsDir() || strings.HasSuffix(name, ".go") || !licenseFile.MatchString(name) && !noticeFile.MatchString(name) {
				continue
			}
			files = append(files, filepath.Join(dir, name))
			licensed = licensed || dir == "." && licenseFile.MatchString(name)
		}
	}
	if !licensed {
		return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be distributed", m.name, m.root)
	}
	return files, nil
}
