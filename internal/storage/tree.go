package storage

import "context"

// TreeLister is a FileSystem that lists a whole tree as cheaply as one directory.
type TreeLister interface {
	// ListTree returns the files under dir at any depth, sorted, each with its
	// path from dir as its name. It may give up once it has found limit of them.
	ListTree(ctx context.Context, dir string, limit int) (files []Info, whole bool, err error)
}

// ListTree gives up at once unless fsys is a TreeLister.
func ListTree(ctx context.Context, fsys FileSystem, dir string, limit int) (files []Info, whole bool, err error) {
	if lister, ok := fsys.(TreeLister); ok {
		return lister.ListTree(ctx, dir, limit)
	}
	return nil, false, nil
}

// ListTree implements TreeLister.
func (m Mux) ListTree(ctx context.Context, dir string, limit int) (files []Info, whole bool, err error) {
	err = m.on(func(s FileSystem) error { files, whole, err = ListTree(ctx, s, dir, limit); return err }, dir)
	return files, whole, err
}
