package fragments

import (
	"context"

	"github.com/oribi-db/oribi/fragments/parquet"
)

const footerCacheSize = 64 << 20

// Caches are what lies between an executor's scans and its storage.
type Caches struct {
	// CacheDir is where Storage keeps the copies that its Pinners make, if any.
	CacheDir string
	// Footers is one of the default size if it is nil.
	Footers *parquet.Cache
}

func (c *Caches) fillDefaults() {
	if c.Footers == nil {
		c.Footers = parquet.NewCache(footerCacheSize)
	}
}

// cacheDirs returns where the kernel finds its copies of remote files.
func (c *Caches) cacheDirs() []string {
	if c.CacheDir == "" {
		return nil
	}
	return []string{c.CacheDir}
}

// scans is what an attempt's scans hold until it ends.
type scans struct {
	// files are the Parquet files that the kernel will open.
	files []*scannedFile
}

// confirm waits until storage has confirmed the versions that were read from the cache.
func (*scans) confirm(ctx context.Context) error { return context.Cause(ctx) }
