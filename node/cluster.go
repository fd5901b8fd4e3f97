package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/oribi-db/oribi/config"
)

// maxEmbedded bounds the nodes of one StartCluster.
const maxEmbedded = 64

// StartCluster runs count nodes in this process, on free ports, and waits until
// each knows the others. Their names are settings.Name, or "node", and a number
// from 1. The caller must close each.
func StartCluster(ctx context.Context, settings config.Node, count int) (nodes []*Node, err error) {
	if count < 1 || count > maxEmbedded {
		return nil, fmt.Errorf("a cluster in one process has from 1 to %d nodes, not %d", maxEmbedded, count)
	}
	defer func() {
		if err != nil {
			for _, n := range nodes {
				err = errors.Join(err, n.Close())
			}
			nodes = nil
		}
	}()
	settings.Port, settings.GossipPort, settings.WebPort, settings.HS2Port, settings.HS2HTTPPort = 0, 0, 0, 0, 0
	for i := range count {
		own := settings
		own.Name = cmp.Or(settings.Name, "node") + strconv.Itoa(i+1)
		if settings.DataDir != "" {
			own.DataDir = filepath.Join(settings.DataDir, own.Name)
		}
		// Joining every other node spares the wait for gossip.
		own.Join = append([]string(nil), settings.Join...)
		for _, n := range nodes {
			own.Join = append(own.Join, n.GossipAddress())
		}
		n, err := Start(ctx, own)
		if err != nil {
			return nodes, err
		}
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		if err := n.awaitMembers(ctx, count); err != nil {
			return nodes, err
		}
	}
	return nodes, nil
}

func (n *Node) awaitMembers(ctx context.Context, count int) error {
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for len(n.gossip.Snapshot().Members()) < count {
		select {
		case <-poll.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
