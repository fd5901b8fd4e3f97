package config

import (
	"fmt"
	"time"
)

// Caches holds the settings of a node's caches of table files.
type Caches struct {
	DataCacheSize           Bytes         `name:"data-cache-size" default:"10g" help:"The disk space, in --data-dir, for copies of what scans read from S3 and HDFS; 0 keeps none."`
	FileCheckInterval       time.Duration `name:"file-check-interval" default:"0s" help:"How long a cached file that storage has confirmed is trusted without asking again. With 0 every scan asks, so a file that was replaced from outside needs no REFRESH."`
	FooterCacheSize         Bytes         `name:"footer-cache-size" default:"64m" help:"The memory for decoded Parquet footers; 0 keeps none."`
	MaxCachedFileHandles    int           `name:"max-cached-file-handles" default:"20000" help:"The most remote files that stay open between reads; 0 keeps none."`
	UnusedFileHandleTimeout time.Duration `name:"unused-file-handle-timeout" default:"6h" help:"How long a remote file stays open without being read; 0 for no limit."`
}

// minDataCacheSize catches a size whose suffix was forgotten.
const minDataCacheSize Bytes = 1 << 20

func (n *Node) validateCaches() error {
	if n.DataCacheSize != 0 && n.DataCacheSize < minDataCacheSize {
		return fmt.Errorf("--data-cache-size: %s is neither 0 nor at least %s; a size without a suffix is in bytes", n.DataCacheSize, minDataCacheSize)
	}
	return nil
}
