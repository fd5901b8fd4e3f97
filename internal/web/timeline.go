package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/oribi-db/oribi/internal/protocol"
)

const (
	maxBars = 3000
	// A timeline of more than roomyLanes has thin bars without labels.
	roomyLanes          = 40
	roomyLane, thinLane = 22, 8 // in pixels

	narrowestTrack, letterWidth = 520, 7 // likewise
)

// timeline is the picture of when a statement's instances ran on each node.
// Its times are microseconds since the statement's start.
type timeline struct {
	Total  int64
	Ticks  []int64
	Phases []span
	Tracks []track
	// Fragments are those that have a bar.
	Fragments        []uint32
	Roomy            bool
	BarHeight        int
	Stopped, Retried bool // whether any bar is so
	// Omitted counts the instances beyond maxBars.
	Omitted int
}

type span struct {
	Name        string
	Start, Took int64
}

// End returns when the span ended.
func (s span) End() int64 { return s.Start + s.Took }

// phases names the spans that the usual events end.
var phases = map[string]string{
	"Analysis finished": "analysis", "Planning finished": "planning", "Completed admission": "admission",
	"Execution finished": "execution", "Finished": "finishing",
}

// Phase returns what the coordinator was doing during the span, if that is known.
func (s span) Phase() string { return phases[s.Name] }

// Fits reports whether a span surely has room for a label.
func (t *timeline) Fits(took int64, label string) bool {
	return took*narrowestTrack >= t.Total*int64(len(label)+1)*letterWidth
}

// track is one node. Instances that overlap in time get different lanes.
type track struct {
	Node   string
	Height int
	Bars   []bar

	lanes []int64 // when each is free again
}

type bar struct {
	*protocol.Profile_Instance
	span
	Y              int
	Running, Retry bool
}

// Timeline lays the instances out.
func (v *statementView) Timeline() *timeline {
	t := &timeline{Total: max(v.Micros, 1), Phases: v.Events()}
	for _, phase := range t.Phases {
		t.Total = max(t.Total, phase.End())
	}
	instances := v.Profile.GetInstances() // in the order of their starts
	for _, in := range instances {
		t.Total = max(t.Total, in.GetStartMicros(), in.GetEndMicros())
	}
	t.Ticks, t.Omitted = ticks(t.Total), max(len(instances)-maxBars, 0)

	tracks, lanes := map[string]*track{}, 0
	for _, in := range instances[:len(instances)-t.Omitted] {
		b := bar{Profile_Instance: in, Running: in.GetEndMicros() == 0, Retry: in.GetReplaces() != 0 || in.GetAttempt() > 1}
		b.Start, b.Took = in.GetStartMicros(), cmp.Or(in.GetEndMicros(), t.Total)-in.GetStartMicros()
		tr := cmp.Or(tracks[in.GetNode()], &track{Node: in.GetNode()})
		if b.Y = slices.IndexFunc(tr.lanes, func(free int64) bool { return free <= b.Start }); b.Y < 0 {
			b.Y, tr.lanes = len(tr.lanes), append(tr.lanes, 0)
			lanes++
		}
		tr.lanes[b.Y], tr.Bars, tracks[tr.Node] = b.End(), append(tr.Bars, b), tr
		t.Fragments = append(t.Fragments, in.GetFragment())
		t.Stopped, t.Retried = t.Stopped || in.GetError() != "", t.Retried || b.Retry
	}
	slices.Sort(t.Fragments)
	t.Fragments = slices.Compact(t.Fragments)

	lane := thinLane
	if t.Roomy = lanes <= roomyLanes; t.Roomy {
		lane = roomyLane
	}
	t.BarHeight = lane - 2
	for _, name := range slices.Sorted(maps.Keys(tracks)) {
		tr := tracks[name]
		tr.Height = len(tr.lanes) * lane
		for i := range tr.Bars {
			tr.Bars[i].Y = tr.Bars[i].Y*lane + 1
		}
		t.Tracks = append(t.Tracks, *tr)
	}
	return t
}

// Events returns the coordinator's events, each as the span since the one before.
func (v *statementView) Events() (events []span) {
	var previous int64
	for _, e := range v.Profile.GetTimeline() {
		events = append(events, span{e.GetName(), previous, e.GetMicros() - previous})
		previous = e.GetMicros()
	}
	return events
}

// ticks returns up to seven round times, which leave room for the last one's label.
func ticks(total int64) (times []int64) {
	const most, second, minute = 7, 1e6, 60e6
	step := int64(1)
	for i := 0; step*most < total; i++ {
		switch {
		case step == 20*second:
			step, i = minute, -1
		case step >= 20*minute:
			step = max(60*minute, 2*step)
		case i%3 == 1:
			step = step * 5 / 2
		default:
			step *= 2
		}
	}
	for at := int64(0); at*100 <= total*92; at += step {
		times = append(times, at)
	}
	return times
}
