package node

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName = "oribi.lock"
	// tempPattern names the data directory of a node that was given none.
	tempPattern = "oribi-data-*"
)

// claimDataDir finds a directory that is the node's until it closes.
func (a *assembly) claimDataDir(context.Context) error {
	if dir := a.settings.DataDir; dir != "" {
		if err := a.lockDataDir(dir); err != nil {
			return fmt.Errorf("--data-dir: %w", err)
		}
		return nil
	}
	// Only a node with a fixed port can expect to be started again as itself.
	if cache, err := os.UserCacheDir(); err == nil && a.settings.Port != 0 {
		if err = a.lockDataDir(filepath.Join(cache, "oribi", "nodes", url.QueryEscape(a.self.Name))); err == nil {
			return nil
		}
		a.logger.Warn("the data cache and the statement history will not outlast this run; set --data-dir", "cause", err)
	}
	removeAbandoned(os.TempDir())
	dir, err := os.MkdirTemp("", tempPattern)
	if err != nil {
		return fmt.Errorf("%w; --data-dir names another place for scratch files", err)
	}
	a.closers = append(a.closers, func() error { return os.RemoveAll(dir) })
	return a.lockDataDir(dir)
}

// removeAbandoned clears the temporary data directories of nodes that were
// killed. It passes over whatever it cannot remove, such as another user's.
func removeAbandoned(temp string) {
	entries, _ := os.ReadDir(temp)
	for _, entry := range entries {
		if ours, _ := filepath.Match(tempPattern, entry.Name()); !ours || !entry.IsDir() {
			continue
		}
		dir := filepath.Join(temp, entry.Name())
		// A lock file that is new may be about to be locked.
		info, err := os.Lstat(filepath.Join(dir, lockName))
		if err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		lock := flock.New(filepath.Join(dir, lockName))
		if locked, _ := lock.TryLock(); locked {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

func (a *assembly) lockDataDir(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another node is using %s", dir)
	}
	// The lock shows that whatever is there was left by a crash.
	scratch := filepath.Join(dir, "oribi-scratch")
	a.closers = append(a.closers, lock.Close, func() error { return os.RemoveAll(scratch) })
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	a.dataDir, a.scratchDir = dir, scratch
	return os.Mkdir(scratch, 0o700)
}
