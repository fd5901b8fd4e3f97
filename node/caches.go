package node

import (
	"github.com/oribi-db/oribi/fragments"
)

// openCaches puts the node's caches between the executor and its storage.
func (a *assembly) openCaches(*fragments.Config) error { return nil }
