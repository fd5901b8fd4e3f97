package kernel

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/oribi-db/oribi/fragments/parquet"
)

var errOutside = errors.New("it is, or links to, a file outside the table's directories")

// directories are local ones, in order, by the paths that links lead to.
type directories []string

func resolve(paths []string) (resolved directories) {
	for _, dir := range paths {
		if !filepath.IsAbs(dir) {
			continue // remote storage
		}
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
		resolved = append(resolved, filepath.Clean(dir))
	}
	slices.Sort(resolved)
	return slices.Compact(resolved)
}

func (d directories) has(dir string) bool {
	_, found := slices.BinarySearch(d, dir)
	return found
}

func (d directories) hasAll(dirs directories) bool {
	return !slices.ContainsFunc(dirs, func(dir string) bool { return !d.has(dir) })
}

// above reports whether a path without links lies under one of the directories.
func (d directories) above(path string) bool {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if d.has(dir) {
			return true
		}
	}
	return false
}

// confine refuses a query that would read a file outside its own directories.
// The instance's lock cannot, as it may include those of other statements.
func (q *Query) confine() error {
	var allowed directories
	parents := map[string]string{} // where each leads
	for _, input := range q.Inputs {
		for _, group := range input.Files {
			if allowed == nil {
				allowed = resolve(q.Directories)
			}
			for _, file := range group.Files {
				path, err := follow(file.Path, parents)
				if err == nil && !allowed.above(path) {
					err = errOutside
				}
				if err != nil {
					return &parquet.Error{Path: file.Name, Err: err}
				}
			}
		}
	}
	return nil
}

// follow is filepath.EvalSymlinks, at one system call for most files of a known parent.
func follow(path string, parents map[string]string) (_ string, err error) {
	dir, name := filepath.Split(path)
	if parents[dir] == "" {
		if parents[dir], err = filepath.EvalSymlinks(dir); err != nil {
			return "", err
		}
	}
	path = filepath.Join(parents[dir], name)
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return filepath.EvalSymlinks(path)
	}
	return path, err
}
