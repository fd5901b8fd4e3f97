package dml

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/oribi-db/oribi/internal/catalog"
	"github.com/oribi-db/oribi/internal/storage"
)

const (
	// maxDepth bounds the directories within a partition, which links can make endless.
	maxDepth = 32
	// From minTreeDirs directories on, one listing of the table's whole tree takes
	// their place, if it is no slower: its pages of 1,000 files come one by one.
	minTreeDirs     = 8
	treeFiles       = 1000
	treeFilesPerDir = 8
)

// listDir lists a directory. One that is missing is empty.
func (w *Warehouse) listDir(ctx context.Context, dir string) ([]storage.Info, error) {
	entries, err := w.fsys.List(ctx, dir)
	if missing(err) {
		return nil, nil
	}
	return entries, err
}

// listFiles returns the files that a reader of dir sees, at any depth.
func (w *Warehouse) listFiles(ctx context.Context, dir string) ([]catalog.File, error) {
	var files []catalog.File
	var walk func(prefix string) error
	walk = func(prefix string) error {
		if strings.Count(prefix, "/") > maxDepth {
			return fmt.Errorf("%s has directories more than %d deep; is there a loop of links?", dir, maxDepth)
		}
		entries, err := w.listDir(ctx, storage.Join(dir, strings.TrimSuffix(prefix, "/")))
		if err != nil {
			return err
		}
		for _, e := range entries {
			switch {
			case storage.Hidden(e.Name):
			case e.IsDir:
				if err := walk(prefix + e.Name + "/"); err != nil {
					return err
				}
			default:
				files = append(files, listedFile(prefix+e.Name, e))
			}
		}
		return nil
	}
	return files, walk("")
}

func listedFile(path string, info storage.Info) catalog.File {
	return catalog.File{Path: path, Size: info.Size, Version: info.Version, Rows: -1, Adopted: true}
}

// listPartitions is listFiles for each of some directories of t.
func (w *Warehouse) listPartitions(ctx context.Context, t *catalog.Table, dirs []string) ([][]catalog.File, error) {
	tree, whole, err := w.listTree(ctx, t, len(dirs))
	if err != nil {
		return nil, err
	}
	found := make([][]catalog.File, len(dirs))
	return found, each(dirs, func(i int, dir string) (err error) {
		if rel, within := storage.Rel(t.Location, dir); whole && within && rel != "" {
			found[i] = filesUnder(tree, rel+"/")
		} else {
			found[i], err = w.listFiles(ctx, dir)
		}
		return err
	})
}

// listTree lists all of t's directory, if that is better than to list n of its partitions.
func (w *Warehouse) listTree(ctx context.Context, t *catalog.Table, n int) (tree []storage.Info, whole bool, err error) {
	limit, known := treeFiles+n*treeFilesPerDir, 0
	if n < minTreeDirs || t.NumPartitions() > limit {
		return nil, false, nil
	}
	for _, p := range t.Partitions() {
		if known += len(p.Files); known > limit {
			return nil, false, nil
		}
	}
	tree, whole, err = storage.ListTree(ctx, w.fsys, t.Location, limit)
	// The partitions may be readable although the directory above them is not.
	return tree, whole && err == nil, ignore(err, fs.ErrPermission)
}

// filesUnder picks from a tree's listing the files that a reader of one directory sees.
func filesUnder(tree []storage.Info, prefix string) (files []catalog.File) {
	first, _ := slices.BinarySearchFunc(tree, prefix, func(e storage.Info, prefix string) int { return strings.Compare(e.Name, prefix) })
	for _, e := range tree[first:] {
		path, ok := strings.CutPrefix(e.Name, prefix)
		if !ok {
			break
		}
		if !slices.ContainsFunc(strings.Split(path, "/"), storage.Hidden) {
			files = append(files, listedFile(path, e))
		}
	}
	return files
}
