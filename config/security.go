package config

// Security holds the settings for encryption, users and permitted locations.
type Security struct{}

func (n *Node) validateSecurity() error { return nil }
