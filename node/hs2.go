package node

import (
	"context"
)

func (a *assembly) serveHiveServer2(context.Context) error { return nil }
