package cache

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type counter int

const (
	hitBytes counter = iota
	missBytes
	droppedBytes
	hits
	partialHits
	misses
	handleHits
	handleMisses
	requests
	fetchedBytes
	counterCount
)

type counters [counterCount]atomic.Int64

// counterNames has each counter's name in a profile, which is Impala's if it has one, and in the metrics.
var counterNames = [counterCount]struct{ profile, metric, help string }{
	hitBytes:     {"DataCacheHitBytes", "oribi_data_cache_hit_bytes_total", "Bytes that scans found in the data cache."},
	missBytes:    {"DataCacheMissBytes", "oribi_data_cache_miss_bytes_total", "Bytes that scans did not find in the data cache."},
	droppedBytes: {"DataCacheDroppedBytes", "oribi_data_cache_dropped_bytes_total", "Bytes that were fetched and not kept."},
	hits:         {"DataCacheHitCount", "oribi_data_cache_hits_total", "Reads that the data cache had whole."},
	partialHits:  {"DataCachePartialHitCount", "oribi_data_cache_partial_hits_total", "Reads that the data cache had a part of."},
	misses:       {"DataCacheMissCount", "oribi_data_cache_misses_total", "Reads that the data cache had nothing of."},
	handleHits:   {"CachedFileHandlesHitCount", "oribi_cached_file_handle_hits_total", "Remote files that a scan found open."},
	handleMisses: {"CachedFileHandlesMissCount", "oribi_cached_file_handle_misses_total", "Remote files that a scan had to open."},
	requests:     {"StorageReadRequests", "oribi_scan_read_requests_total", "Ranged reads that scans sent to remote storage."},
	fetchedBytes: {"StorageBytesFetched", "oribi_scan_fetched_bytes_total", "Bytes that scans fetched from remote storage."},
}

func (s *Scan) count(which counter, n int64) {
	s.counters[which].Add(n)
	s.cache.totals[which].Add(n)
}

// countRead counts each span as a read, of which the cache lacked what is missing.
func (f *File) countRead(spans []Span, missing spanSet) {
	if !f.scan.keeps {
		return
	}
	f.counting.Lock()
	counted := f.counted
	f.counted = union(counted, spans)
	f.counting.Unlock()
	for _, span := range spans {
		read := spanSet{span}.minus(counted)
		switch hit := read.minus(missing).bytes(); {
		case len(read) == 0:
		case hit == 0:
			f.scan.count(misses, 1)
		case hit < read.bytes():
			f.scan.count(partialHits, 1)
		default:
			f.scan.count(hits, 1)
		}
	}
	read := union(spans).minus(counted)
	hit := read.minus(missing).bytes()
	f.scan.count(hitBytes, hit)
	f.scan.count(missBytes, read.bytes()-hit)
}

func (f *File) countFetch(span Span, remote int64) {
	f.scan.count(fetchedBytes, span.Length)
	f.counting.Lock()
	defer f.counting.Unlock()
	// A fetch that is partly local has only reached into a neighbouring block.
	if remote == span.Length {
		f.remote = union(f.remote, []Span{span})
	}
}

// RemoteBytes returns how much of a span of a file has come from another host than this one.
func (s *Scan) RemoteBytes(id ID, span Span) int64 {
	s.mu.Lock()
	f := s.files[id]
	s.mu.Unlock()
	if f == nil {
		return 0
	}
	f.counting.Lock()
	defer f.counting.Unlock()
	return span.Length - spanSet{span}.minus(f.remote).bytes()
}

// Counters returns the scan's counters that are not 0, for its profile.
func (s *Scan) Counters() map[string]int64 {
	values := map[string]int64{}
	for which, names := range counterNames {
		if n := s.counters[which].Load(); n != 0 {
			values[names.profile] = n
		}
	}
	return values
}

// Register adds the cache's metrics to a registry.
func (c *Cache) Register(registry prometheus.Registerer) {
	metric := promauto.With(registry)
	total := func(name, help string, n *atomic.Int64) {
		metric.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(n.Load()) })
	}
	gauge := func(name, help string, value func() int64) {
		metric.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			c.mu.Lock()
			defer c.mu.Unlock()
			return float64(value())
		})
	}
	for which, names := range counterNames {
		total(names.metric, names.help, &c.totals[which])
	}
	total("oribi_data_cache_evicted_bytes_total", "Disk space that the data cache has freed to make room.", &c.evicted)
	total("oribi_data_cache_damaged_files_total", "Files of the data cache that were found missing or changed.", &c.damaged)
	gauge("oribi_data_cache_bytes", "Disk space that the data cache holds.", func() int64 { return c.used })
	gauge("oribi_data_cache_pinned_bytes", "Disk space of the cached files that scans are reading.", func() int64 { return c.pinned })
	gauge("oribi_data_cache_quota_bytes", "Disk space that the data cache may hold just now.", c.limit)
	gauge("oribi_data_cache_files", "Remote files that the data cache has a part of.", func() int64 { return int64(len(c.copies)) })
	gauge("oribi_cached_file_handles", "Remote files that are kept open.", func() int64 { return int64(c.handles.count()) })
}
