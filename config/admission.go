package config

import "time"

// Admission holds the settings that decide where and when a statement runs.
type Admission struct {
	DefaultPoolMaxRequests int           `name:"default-pool-max-requests" default:"-1" min:"-1" help:"How many statements may run at once in the whole cluster; -1 for no limit."`
	DefaultPoolMaxQueued   int           `name:"default-pool-max-queued" default:"200" help:"How many statements may wait for their turn."`
	QueueWaitTimeout       time.Duration `name:"queue-wait-timeout" default:"1m" help:"How long a statement may wait for its turn."`
}

func (n *Node) validateAdmission() error { return nil }
