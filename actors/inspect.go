package actors

import (
	"context"

	"github.com/oribi-db/oribi/internal/protocol"
)

// Inspect puts a question to every live node, and returns their answers in order of name.
func (s *System) Inspect(context.Context, *protocol.Inspect) []*protocol.Inspection { return nil }
