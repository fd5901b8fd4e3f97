package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
)

// patientNode keeps a silent stream open for longer than a test waits.
func patientNode(t *testing.T) *Gossip {
	c := testConfig("a")
	c.Key, c.ProbeInterval = bytes.Repeat([]byte{1}, 32), testDeadline
	return start(t, c)
}

func openStream(t *testing.T, g *Gossip) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", g.Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(testDeadline))
	return conn
}

func wantHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the node kept the stream open")
	}
}

func TestGossipLimitsItsStreams(t *testing.T) {
	g := patientNode(t)
	for range maxStreams {
		openStream(t, g)
	}
	wantHangUp(t, openStream(t, g))
}

func TestGossipLimitsWhatAStreamBrings(t *testing.T) {
	g := patientNode(t)
	// More than maxStreams in all, so each must give its place back.
	for range maxStreams {
		conn := openStream(t, g)
		_, _ = conn.Write([]byte("not gossip"))
		wantHangUp(t, conn)
	}
	conn := openStream(t, g)
	if err := memberlist.AddLabelHeaderToStream(conn, "oribi"); err != nil {
		t.Fatal(err)
	}
	// This announces an encrypted message that memberlist alone would wait for.
	const encrypted = 10
	_, _ = conn.Write(append(binary.BigEndian.AppendUint32([]byte{encrypted}, 2*maxStreamBytes), make([]byte, maxStreamBytes)...))
	wantHangUp(t, conn)

	c := testConfig("b", g)
	c.Key = g.config.Key
	if members := start(t, c).Snapshot().Members(); len(members) != 2 {
		t.Errorf("a node that joins afterwards sees %v", members)
	}
}
