package fragments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/oribi-db/oribi/fragments/kernel"
	"github.com/oribi-db/oribi/fragments/text"
	"github.com/oribi-db/oribi/internal/batch"
	"github.com/oribi-db/oribi/internal/catalog"
	"github.com/oribi-db/oribi/internal/protocol"
	"github.com/oribi-db/oribi/internal/storage"
)

const (
	// textPieceBytes is how much of a text range one thread reads at a time.
	textPieceBytes = 16 << 20
	// textFieldBytes turns the size of a text file into a guess at its rows.
	textFieldBytes = 8
)

// scan returns the instance's rows of a table, whose partitions may differ in format.
func (a *attempt) scan(ctx context.Context, n *protocol.PlanNode) (kernel.Input, error) {
	var input kernel.Input
	var parquetPartitions []*protocol.ScanPartition
	remote := &readAhead{}
	for _, work := range a.instance.GetScans() {
		if work.GetNodeId() != n.GetId() {
			continue
		}
		for _, partition := range work.GetPartitions() {
			if err := a.noteRemote(ctx, n, partition); err != nil {
				return input, err
			}
			if partition.GetFormat().GetKind() == string(catalog.Parquet) {
				parquetPartitions = append(parquetPartitions, partition)
			} else {
				a.scanText(n, partition, remote, &input.Feed)
			}
		}
	}
	err := a.scanParquet(ctx, n, parquetPartitions, &input)
	return input, err
}

// layout returns the places in the table of the columns that a scan takes from
// files, and how to make its output of those and a partition's values.
func layout(n *protocol.PlanNode, partition *protocol.ScanPartition) (wanted []int, picks []pick) {
	for i, ordinal := range n.GetScan().GetOrdinals() {
		if key := int(ordinal) - len(n.GetScan().GetColumns()); key >= 0 {
			picks = append(picks, pick{constant: constantOf(partition.GetValues()[key], n.GetOutput()[i])})
		} else {
			picks = append(picks, pick{place: len(wanted)})
			wanted = append(wanted, int(ordinal))
		}
	}
	return wanted, picks
}

// scanText adds a partition's ranges to a feed.
func (a *attempt) scanText(n *protocol.PlanNode, partition *protocol.ScanPartition, remote *readAhead, feed *kernel.Feed) {
	wanted, picks := layout(n, partition)
	config := text.Config{
		Storage:      a.config.Storage,
		Format:       partition.GetFormat(),
		Columns:      n.GetScan().GetColumns(),
		Wanted:       wanted,
		AbortOnError: a.options.AbortOnError == "TRUE" || a.options.AbortOnError == "AUTO" && a.instance.GetWrites(),
		Strict:       a.options.StrictMode,
		Warn:         a.warn,
		Budget:       a.budget,
	}
	var sources []kernel.Opener
	for _, whole := range partition.GetRanges() {
		pieces := []*protocol.ScanRange{whole}
		config := config
		if whole.GetLength() > textPieceBytes && text.Divisible(partition.GetFormat(), whole.GetPath()) {
			pieces, config.RowStarts = split(whole, textPieceBytes), new(text.RowStarts)
		}
		var unfinished atomic.Int64
		unfinished.Store(int64(len(pieces)))
		for _, piece := range pieces {
			config := config
			if isRemote(partition.GetLocation()) {
				config.Storage = remote.add(a.remote, partition, piece)
			}
			see := func(_ *batch.Batch, err error) error {
				if errors.Is(err, io.EOF) {
					a.countBytes(piece, piece.GetLength())
					if unfinished.Add(-1) == 0 {
						a.completeRanges(1)
					}
				} else if errors.Is(err, text.ErrFileChanged) || errors.Is(err, storage.ErrChanged) {
					return fileChanged(storage.Join(partition.GetLocation(), piece.GetPath()))
				}
				return err
			}
			sources = append(sources, func(context.Context) (batch.Source, error) {
				source, err := text.NewSource(config, partition.GetLocation(), piece)
				return observed{source, see}, err
			})
		}
		a.countRange(whole)
		feed.Rows += 1 + whole.GetLength()/int64(textFieldBytes*max(1, len(config.Columns)))
	}
	feed.Sources = append(feed.Sources, wrap(sources, reshaping(picks))...)
}

// split cuts a range into pieces of one size, which is at most limit.
func split(whole *protocol.ScanRange, limit int64) []*protocol.ScanRange {
	count := (whole.GetLength() + limit - 1) / limit
	size := (whole.GetLength() + count - 1) / count
	var pieces []*protocol.ScanRange
	for done := int64(0); done < whole.GetLength(); done += size {
		piece := proto.CloneOf(whole)
		piece.Offset, piece.Length = whole.GetOffset()+done, min(size, whole.GetLength()-done)
		pieces = append(pieces, piece)
	}
	return pieces
}

func fileChanged(path string) error { return fmt.Errorf("Cannot read %s: %w", path, ErrFileChanged) }
