package main

import (
	"errors"
	"fmt"
	"sync"

	"github.com/oribi-db/oribi/client"
)

// fate is what a client knows of one write.
type fate int

const (
	unknown fate = iota // it is running, or its client was not told
	sighted             // a read has found it
	acknowledged
	failed
)

func fateOf(err error) fate {
	failure, _ := errors.AsType[*client.Error](err)
	switch {
	case err == nil:
		return acknowledged
	case failure != nil && failure.Code != client.OutcomeUnknown:
		return failed
	}
	return unknown
}

// ledger numbers the writes to one table from 0, and keeps their fates.
type ledger struct {
	mu    sync.Mutex
	fates []fate
}

// sighting is what a read found of one write.
type sighting struct{ write, rows, distinct int }

func (l *ledger) begin() (write int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fates = append(l.fates, unknown)
	return len(l.fates) - 1
}

// end notes a write's fate. One that a read has seen had better not fail.
func (l *ledger) end(write int, f fate) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fates[write] == sighted && f == failed {
		return fmt.Errorf("write %d has been read, and yet its client was told that it changed nothing", write)
	}
	l.fates[write] = max(l.fates[write], f)
	return nil
}

// committed returns the writes that a read which begins now must see, in order.
func (l *ledger) committed() (writes []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for write, f := range l.fates {
		if f == sighted || f == acknowledged {
			writes = append(writes, write)
		}
	}
	return writes
}

// check fails unless a read saw each of its writes whole and once, none that
// failed, and all that are due. What it saw, every later read must see.
func (l *ledger) check(sightings []sighting, due []int, rows int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := map[int]bool{}
	for _, s := range sightings {
		switch {
		case s.write >= len(l.fates) || l.fates[s.write] == failed:
			return fmt.Errorf("write %d is there, though it failed", s.write)
		case s.rows != rows || s.distinct != rows:
			return fmt.Errorf("write %d has %d rows, %d of them distinct, and wrote %d", s.write, s.rows, s.distinct, rows)
		}
		found[s.write], l.fates[s.write] = true, max(l.fates[s.write], sighted)
	}
	for _, write := range due {
		if !found[write] {
			return fmt.Errorf("write %d had committed, and is missing", write)
		}
	}
	return nil
}

// acknowledged returns the last write whose client was told that it had committed.
func (l *ledger) acknowledged() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	write := len(l.fates) - 1
	for write >= 0 && l.fates[write] != acknowledged {
		write--
	}
	return write
}

// checkLatest is check for overwrites, of which a read must see exactly one. That
// is not one which had been acknowledged before the write floor began. One whose
// client gave up on it may commit at any later time.
func (l *ledger) checkLatest(sightings []sighting, floor, rows int) error {
	if len(sightings) != 1 {
		return fmt.Errorf("a read saw %d overwrites at once: %v", len(sightings), sightings)
	}
	if err := l.check(sightings, nil, rows); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if write := sightings[0].write; write < floor && l.fates[write] == acknowledged {
		return fmt.Errorf("a read saw write %d after write %d had replaced it", write, floor)
	}
	return nil
}
