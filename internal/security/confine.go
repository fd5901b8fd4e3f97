package security

import (
	"cmp"
	"context"

	"github.com/oribi-db/oribi/internal/storage"
)

// Confine applies the rules to a local file system at each use, since a link
// inside a table's directory can lead anywhere, and can come at any time.
//
// Only the calls that read, or begin a write, are checked. The others finish
// what the log has decided, which every node must be able to do.
func (l *Locations) Confine(local storage.FileSystem) storage.FileSystem {
	if l == nil {
		return local
	}
	return confined{local, l}
}

type confined struct {
	storage.FileSystem
	locations *Locations
}

func (c confined) check(path string, fault func(*Locations, string) string) error {
	l := c.locations
	resolved, err := storage.Resolve(path)
	if err != nil {
		return err
	}
	if l.isNodesOwnUse(path, resolved) {
		return nil
	}
	return refuse(path, fault(l, resolved))
}

// isNodesOwnUse is true of the warehouse's directory and its catalog, which no
// statement can name. It is false of a link that has been retired there.
func (l *Locations) isNodesOwnUse(path, resolved string) bool {
	catalog := storage.Join(l.warehouse, l.catalogDir)
	rel, inCatalog := storage.Rel(catalog, path)
	if !inCatalog || resolved == path {
		return inCatalog || path == l.warehouse
	}
	target, _ := storage.Resolve(catalog) // the catalog may itself be a link to another volume
	return resolved == storage.Join(target, rel)
}

func (c confined) checkPath(path string) error { return c.check(path, (*Locations).faultOfPath) }

func (c confined) Open(ctx context.Context, path string) (storage.File, error) {
	if err := c.checkPath(path); err != nil {
		return nil, err
	}
	return c.FileSystem.Open(ctx, path)
}

func (c confined) List(ctx context.Context, dir string) ([]storage.Info, error) {
	if err := c.check(dir, (*Locations).faultOfTree); err != nil {
		return nil, err
	}
	return c.FileSystem.List(ctx, dir)
}

func (c confined) Stage(ctx context.Context, stagingDir, path string) (storage.Writer, error) {
	if err := cmp.Or(c.checkPath(path), c.checkPath(stagingDir)); err != nil {
		return nil, err
	}
	return c.FileSystem.Stage(ctx, stagingDir, path)
}

func (c confined) StageCopy(ctx context.Context, source, version, stagingDir, path string) (storage.Staged, error) {
	if err := cmp.Or(c.checkPath(source), c.checkPath(path), c.checkPath(stagingDir)); err != nil {
		return storage.Staged{}, err
	}
	return c.FileSystem.StageCopy(ctx, source, version, stagingDir, path)
}

func (c confined) CheckMove(ctx context.Context, fromDir, toDir string) error {
	if err := cmp.Or(c.checkPath(fromDir), c.checkPath(toDir)); err != nil {
		return err
	}
	return c.FileSystem.CheckMove(ctx, fromDir, toDir)
}
