// Package security decides who a client is, and what it may do. It is not API.
package security

import (
	"fmt"
	"slices"
	"strings"
)

// Role says what a user may do. Each includes those before it.
type Role int

// The zero Role may do nothing.
const (
	Reader Role = iota + 1
	Writer
	Admin
)

var roleNames = []string{"none", Reader: "reader", Writer: "writer", Admin: "admin"}

func (r Role) String() string { return roleNames[r] }

// ParseRole returns the role of a name.
func ParseRole(name string) (Role, error) {
	if i := slices.Index(roleNames, strings.ToLower(name)); i > 0 {
		return Role(i), nil
	}
	return 0, fmt.Errorf("the role %q is not reader, writer or admin", name)
}

// Identity is a user who has been let in.
type Identity struct {
	User string
	Role Role
}

// Sees reports whether the user may see and cancel the statements of owner.
func (i Identity) Sees(owner string) bool { return i.Role == Admin || i.User == owner }
