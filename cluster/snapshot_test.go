package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var epoch = time.Unix(1_700_000_000, 0)

func namesOf(members []Member) []string {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

func TestGroupsAndHosts(t *testing.T) {
	s := NewSnapshot(
		Member{Name: "a", Host: "10.0.0.1", Joined: epoch.Add(3)},
		Member{Name: "b", Host: "10.0.0.1", Joined: epoch.Add(1)},
		Member{Name: "c", Host: "127.0.0.1", Joined: epoch.Add(2)},
		Member{Name: "d", Host: "127.0.0.1", Joined: epoch.Add(4)},
		Member{Name: "coordinator", CoordinatorOnly: true},
		Member{Name: "draining", Draining: true},
		Member{Name: "other", Group: "etl"},
	)
	g := s.Group(DefaultGroup)
	got := []any{namesOf(g.Executors()), g.Hosts(), g.HostsAt("127.0.0.1"), namesOf(s.Group("etl").Executors()), len(s.Group("none").Executors())}
	want := []any{[]string{"b", "c", "a", "d"}, [][]int{{0, 2}, {1}, {3}}, []int{1, 2}, []string{"other"}, 0}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"c", "d"}, namesOf(s.Without([]string{"a", "b"}).Group(DefaultGroup).Executors())); diff != "" {
		t.Error(diff)
	}
	if len(s.Members()) != 7 {
		t.Errorf("Without changed its snapshot: %v", namesOf(s.Members()))
	}
}

func TestPoolsChooseHealthyGroupsByName(t *testing.T) {
	s := NewSnapshot(
		Member{Name: "plain"},
		Member{Name: "a", Group: "etl-2"},
		Member{Name: "b", Group: "etl-1", GroupSize: 2},
		Member{Name: "c", Group: "etl-1", GroupSize: 2},
		Member{Name: "d", Group: "bi-1", GroupSize: 2, Joined: epoch},
		Member{Name: "disagrees", Group: "bi-1", GroupSize: 1, Joined: epoch.Add(1)},
	)
	for pool, want := range map[string]string{"etl": "[etl-1 etl-2]", "bi": "[]", "et": "[default]"} {
		if got := fmt.Sprint(s.HealthyGroupsOf(pool)); got != want {
			t.Errorf("pool %s has %s, want %s", pool, got, want)
		}
	}
}

func TestAnOwnerChangesOnlyWhenItGoes(t *testing.T) {
	before := NewSnapshot(Member{Name: "a"}, Member{Name: "b"}, Member{Name: "c"})
	after := NewSnapshot(Member{Name: "a", Address: "elsewhere:1"}, Member{Name: "b"}, Member{Name: "c", Draining: true})
	owned := map[string]int{}
	for i := range 100 {
		pool := fmt.Sprint("pool-", i)
		was, is := before.Owner(pool).Name, after.Owner(pool).Name
		if is == "c" || was != "c" && is != was {
			t.Errorf("%s went from %s to %s", pool, was, is)
		}
		owned[was]++
	}
	if len(owned) != 3 {
		t.Errorf("pools by owner: %v", owned)
	}
	if owner := after.Without([]string{"a", "b"}).Owner("pool"); owner.Name != "c" {
		t.Errorf("the last node does not own the pool: %+v", owner)
	}
}

func TestBlacklist(t *testing.T) {
	m := Member{Name: "a", BootID: "1"}
	s := NewSnapshot(m, Member{Name: "b"})
	var b Blacklist
	for _, step := range []struct {
		second          int
		offence, listed bool
	}{
		{0, false, false},
		{0, true, true},
		{5, true, true}, // the same fault, met by another statement
		{11, false, true},
		{12, false, false},
		{59, true, true}, // on probation: 24 s
		{82, false, true},
		{83, false, false},
		{179, true, true}, // probation is over: 12 s again
		{191, false, false},
	} {
		now := epoch.Add(time.Duration(step.second) * time.Second)
		if step.offence {
			b.Add(m, now)
		}
		if got := b.Names(s, now); len(got) == 1 != step.listed {
			t.Errorf("%+v: the list is %v", step, got)
		}
	}
	now := epoch.Add(time.Hour)
	b.Add(m, now)
	if got := b.Names(NewSnapshot(Member{Name: "a", BootID: "2"}), now); len(got) != 0 || len(b.offenders) != 0 {
		t.Errorf("a restart did not clear the record: %v", got)
	}
}
