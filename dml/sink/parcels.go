package sink

import (
	"bytes"
	"sync"

	"github.com/oribi-db/oribi/dml/parquet"
	"github.com/oribi-db/oribi/internal/batch"
)

// parcels is the output that sends a partition's rows through an Encoder's exchange.
type parcels struct {
	encoder *Encoder
	writer  *parquet.Writer // nil between two
	// label is the row that stands for the parcel: any of its rows.
	label *batch.Batch
	out   *bytes.Buffer // nil until the writer has a whole row group
}

var parcelBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Write takes the writer's bytes.
func (p *parcels) Write(data []byte) (int, error) {
	if p.out == nil {
		p.out = parcelBuffers.Get().(*bytes.Buffer)
		p.out.Grow(int(p.writer.Size()))
	}
	return p.out.Write(data)
}

func (p *parcels) write(b *batch.Batch) (err error) {
	target := p.encoder.target
	if p.writer == nil {
		if p.writer, err = parquet.NewWriter(p, target.columns, parquet.Options{Codec: target.codec, Threads: p.encoder.threads}); err != nil {
			return err
		}
		p.label = batch.New(target.schema)
		p.label.AppendRange(b, 0, 1)
	}
	if err := p.writer.Write(b); err != nil || p.out == nil && p.writer.Size() < p.encoder.parcelBytes {
		return err
	}
	return p.flush()
}

func (p *parcels) finish(b *batch.Batch) error {
	if p.writer == nil { // too few rows for a row group
		return p.encoder.pass(b)
	}
	if err := p.writer.Write(b); err != nil {
		return err
	}
	return p.flush()
}

func (p *parcels) buffered() int64 {
	if p.writer == nil {
		return 0
	}
	return p.writer.Buffered()
}

func (p *parcels) flush() error {
	if p.writer == nil {
		return nil
	}
	defer p.discard()
	if err := p.writer.Close(); err != nil {
		return err
	}
	return p.encoder.sendWith(p.label, p.out.Bytes(), []int32{0, int32(p.out.Len())})
}

func (p *parcels) discard() {
	if p.writer != nil {
		p.writer.Discard()
	}
	if p.out != nil {
		p.out.Reset()
		parcelBuffers.Put(p.out)
	}
	*p = parcels{encoder: p.encoder}
}
