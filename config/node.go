package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"time"
)

// Node holds the settings of one node. Start from Default. Each field's tag
// declares the setting, whose name is also its flag and its key in a config file.
type Node struct {
	Warehouse string   `name:"warehouse" help:"The directory, s3:// or hdfs:// URL that holds the catalog and, by default, the tables. Every node of a cluster names the same one."`
	Name      string   `name:"name" help:"The node's name, unique in its cluster. The default is the host name and the port."`
	Bind      string   `name:"bind" default:"127.0.0.1" help:"The IP address to listen on."`
	Advertise string   `name:"advertise" help:"The IP address at which other nodes reach this one, on the same ports. The default is --bind."`
	Host      string   `name:"host" help:"The host that replicas are matched against. The default is the advertised address."`
	Join      []string `name:"join" help:"The gossip addresses, HOST[:PORT], of some nodes of the cluster."`
	Cluster   string   `name:"cluster-name" help:"A name that all nodes of the cluster share. A node with another is refused."`

	Port        int `name:"port" default:"27000" max:"65535" help:"The port for clients and other nodes; 0 takes a free one."`
	GossipPort  int `name:"gossip-port" default:"24000" max:"65535" help:"The port for gossip, TCP and UDP; 0 takes a free one."`
	WebPort     int `name:"web-port" default:"25000" max:"65535" help:"The port for the web page, /healthz and /metrics; 0 takes a free one."`
	HS2Port     int `name:"hs2-port" default:"21050" max:"65535" help:"The port for HiveServer2 clients; 0 takes a free one."`
	HS2HTTPPort int `name:"hs2-http-port" default:"28000" max:"65535" help:"The port for HiveServer2 clients over HTTP; 0 takes a free one."`
	PortOffset  int `name:"port-offset" default:"0" max:"65535" help:"Added to each port, so that several nodes can share a machine."`

	DataDir      string `name:"data-dir" help:"A local directory for this node's scratch files, data cache and statement history. The default is one in the user's cache directory, or a temporary one if --port is 0."`
	MemLimit     Bytes  `name:"mem-limit" default:"4g" help:"The memory that statements may use on this node before they spill to disk."`
	ScratchLimit Bytes  `name:"scratch-limit" default:"100g" help:"The disk space that all statements on this node may spill to."`
	Threads      int    `name:"threads" default:"0" max:"4096" help:"The threads that one statement may use; 0 is one for each core."`

	Admission
	Caches
	Security

	IdleQueryTimeout   time.Duration `name:"idle-query-timeout" default:"0s" help:"How long a running query's rows may wait unread before it is cancelled; 0 for no limit."`
	IdleSessionTimeout time.Duration `name:"idle-session-timeout" default:"0s" help:"How long a session may do nothing before it is closed; 0 for no limit."`
	ShutdownDeadline   time.Duration `name:"shutdown-deadline" default:"1h" help:"How long a node that is shutting down waits for its statements to end."`

	GCGrace   time.Duration `name:"gc-grace" default:"1h" help:"How long replaced files are kept for running scans and for ROLLBACK."`
	Lease     time.Duration `name:"lease" default:"10s" help:"How long another node or a client may stay silent before its work here is stopped."`
	LogLevel  slog.Level    `name:"log-level" default:"INFO" help:"The least severe messages to log: DEBUG, INFO, WARN or ERROR."`
	LogFormat string        `name:"log-format" default:"TEXT" values:"TEXT,JSON" help:"How log records are written: text or json."`

	// Logger receives the node's log. If it is nil, standard error does.
	Logger *slog.Logger
}

// The least that a node can work with.
const (
	minMemLimit Bytes = 64 << 20
	minLease          = 100 * time.Millisecond
)

var nodeFields = fieldsOf[Node]()

// Default returns the default settings, which lack only a Warehouse.
func Default() Node { return defaultsOf[Node](nodeFields) }

// Validate reports the first setting that a node cannot start with.
func (n *Node) Validate() error {
	for _, f := range nodeFields {
		if check := *n; f.in(n).CanInt() {
			if err := f.set(&check, f.get(n)); err != nil {
				return fmt.Errorf("--%s: %w", f.name, err)
			}
		}
	}
	switch advertised := net.ParseIP(cmp.Or(n.Advertise, n.Bind)); {
	case n.Warehouse == "":
		return errors.New("--warehouse is required: the directory that holds the catalog and the tables")
	case net.ParseIP(n.Bind) == nil:
		return fmt.Errorf("--bind: %q is not an IP address", n.Bind)
	case n.Advertise == "" && advertised.IsUnspecified():
		return fmt.Errorf("--bind: %q is not an IP address at which other nodes can reach this one; add --advertise", n.Bind)
	case advertised == nil || advertised.IsUnspecified():
		return fmt.Errorf("--advertise: %q is not an IP address at which other nodes can reach this one", n.Advertise)
	case max(n.Port, n.GossipPort, n.WebPort, n.HS2Port, n.HS2HTTPPort)+n.PortOffset > math.MaxUint16:
		return fmt.Errorf("--port-offset: %d moves a port beyond %d", n.PortOffset, math.MaxUint16)
	case n.MemLimit < minMemLimit:
		return fmt.Errorf("--mem-limit: %s is less than %s; a size without a suffix is in bytes", n.MemLimit, minMemLimit)
	case n.Lease < minLease:
		return fmt.Errorf("--lease: %s is less than %s", n.Lease, minLease)
	}
	return errors.Join(n.validateAdmission(), n.validateCaches(), n.validateSecurity())
}
