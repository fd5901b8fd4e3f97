// Package security decides who a client is, and what it may do. It is not API.
package security

import (
	"context"
	"net"
)

// Role says what a user may do. Each includes those before it.
type Role int

// The zero Role may do nothing.
const (
	Reader Role = iota + 1
	Writer
	Admin
)

// Identity is a user who has been let in.
type Identity struct {
	User string
	Role Role
}

// Sees reports whether the user may see and cancel the statements of owner.
func (i Identity) Sees(owner string) bool { return i.Role == Admin || i.User == owner }

// Guard applies a node's security settings.
type Guard struct{}

// RequiresPassword reports whether the node has users. If not, every client is an admin.
func (g *Guard) RequiresPassword() bool { return false }

// Authenticate checks a user's password.
func (g *Guard) Authenticate(_ context.Context, user, _ string) (Identity, error) {
	return Identity{User: user, Role: Admin}, nil
}

// Encrypts reports whether Protect adds TLS.
func (g *Guard) Encrypts() bool { return false }

// Protect puts a client port behind TLS, if that is on, and the limit on connections.
func (g *Guard) Protect(port net.Listener) net.Listener { return port }
