package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const (
	linkPort, gossipPort, webPort = 27000, 24000, 25000
	// clients is the end of a link that is no node's.
	clients = -1
)

// network relays all traffic between nodes, and from clients, so that one table
// of cuts governs gossip, messages and rows alike. The node in slot i listens
// on 127.n.i.1, and advertises 127.n.i.2, where its relay listens.
type network struct {
	subnet byte
	ctx    context.Context
	close  context.CancelFunc
	gossip []*net.UDPConn // by slot

	mu      sync.Mutex
	pids    map[int]int // by slot
	cuts    map[route]int
	changed chan struct{} // closed and replaced when a cut heals
}

// route is one direction of a link.
type route struct{ from, to int }

func newNetwork(slots int) (*network, error) {
	n := &network{subnet: byte(16 + rand.IntN(224)), pids: map[int]int{}, cuts: map[route]int{}, changed: make(chan struct{})}
	n.ctx, n.close = context.WithCancel(context.Background())
	for slot := range slots {
		if err := n.listen(slot); err != nil {
			n.close()
			return nil, err
		}
	}
	for slot := range slots {
		go n.relayPackets(slot)
	}
	return n, nil
}

func (n *network) inner(slot int, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, n.subnet, byte(slot), 1}), port)
}

func (n *network) outer(slot int, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(n.inner(slot, port).Addr().Next(), port)
}

func (n *network) listen(slot int) error {
	packets, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(n.outer(slot, gossipPort)))
	if err != nil {
		return err
	}
	n.gossip = append(n.gossip, packets)
	context.AfterFunc(n.ctx, func() { _ = packets.Close() })
	for _, port := range []uint16{linkPort, gossipPort} {
		listener, err := net.Listen("tcp4", n.outer(slot, port).String())
		if err != nil {
			return err
		}
		context.AfterFunc(n.ctx, func() { _ = listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go n.relayStream(conn, slot, port)
			}
		}()
	}
	return nil
}

// cut stops the traffic on some routes until heal is called.
func (n *network) cut(routes ...route) (heal func()) {
	count := func(change int) {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, r := range routes {
			n.cuts[r] += change
		}
		close(n.changed)
		n.changed = make(chan struct{})
	}
	count(1)
	return func() { count(-1) }
}

func (n *network) state(r route) (open bool, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cuts[r] == 0, n.changed
}

// await waits until a route is open, as TCP does by sending again.
func (n *network) await(r route) {
	for open, changed := n.state(r); !open && n.ctx.Err() == nil; open, changed = n.state(r) {
		select {
		case <-changed:
		case <-n.ctx.Done():
		}
	}
}

func (n *network) relayPackets(to int) {
	packet := make([]byte, 64<<10)
	for {
		size, source, err := n.gossip[to].ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		from := int(source.Addr().As4()[2])
		if open, _ := n.state(route{from, to}); open && from < len(n.gossip) {
			// It leaves from the sender's relay, so that the answer goes there.
			_, _ = n.gossip[from].WriteToUDPAddrPort(packet[:size], n.inner(to, gossipPort))
		}
	}
}

func (n *network) relayStream(in net.Conn, to int, port uint16) {
	defer in.Close()
	from := n.dialerOf(in)
	n.await(route{from, to}) // a handshake needs both ways
	n.await(route{to, from})
	out, err := net.Dial("tcp4", n.inner(to, port).String())
	if err != nil {
		return
	}
	go n.pump(in, out, route{to, from})
	n.pump(out, in, route{from, to})
}

// pump copies bytes along a route, and then the news that they have ended.
func (n *network) pump(to io.WriteCloser, from io.Reader, r route) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		size, err := from.Read(buffer)
		n.await(r)
		if _, failed := to.Write(buffer[:size]); err != nil || failed != nil {
			return
		}
	}
}

func (n *network) attach(slot, pid int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pids[slot] = pid
}

// dialerOf finds the node that has the other end of a connection. Its address
// does not tell, since all connections on loopback come from 127.0.0.1.
func (n *network) dialerOf(conn net.Conn) int {
	asListed := func(address net.Addr) string {
		tcp := address.(*net.TCPAddr)
		return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
	}
	table, _ := os.ReadFile("/proc/net/tcp")
	_, rest, _ := strings.Cut(string(table), asListed(conn.RemoteAddr())+" "+asListed(conn.LocalAddr()))
	row, _, _ := strings.Cut(rest, "\n")
	const inode = 6 // its place after the addresses
	fields := strings.Fields(row)
	if len(fields) <= inode {
		return clients
	}
	n.mu.Lock()
	pids := maps.Clone(n.pids)
	n.mu.Unlock()
	for slot, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); target == "socket:["+fields[inode]+"]" {
				return slot
			}
		}
	}
	return clients
}
