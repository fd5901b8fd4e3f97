// Package stores puts every kind of storage behind one FileSystem. It is not API.
package stores

import (
	"github.com/oribi-db/oribi/internal/storage"
	"github.com/oribi-db/oribi/internal/storage/hdfs"
	"github.com/oribi-db/oribi/internal/storage/local"
	"github.com/oribi-db/oribi/internal/storage/s3"
)

// Config describes the machine that uses the stores. The zero value will do.
type Config struct {
	// Host is its name or address, for reading from the nearest replica.
	Host string
	// ScratchDir holds what uploads have no memory for.
	ScratchDir string
}

// New returns the stores. None reads its configuration or contacts a server
// until it is given a path.
func New(c Config) storage.Mux {
	return storage.Mux{
		"":     local.New(),
		"s3":   s3.New(s3.Config{ScratchDir: c.ScratchDir}),
		"hdfs": hdfs.New(hdfs.Config{Host: c.Host}),
	}
}
