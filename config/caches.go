package config

// Caches holds the settings of a node's caches of table files.
type Caches struct{}

func (n *Node) validateCaches() error { return nil }
