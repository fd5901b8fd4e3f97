package text

import (
	"bufio"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/oribi-db/oribi/internal/batch"
)

// maxCodecBuffer bounds what a compressed file can make its reader allocate.
const maxCodecBuffer = 128 << 20

// codec is a way to compress a whole file.
type codec struct {
	name, suffix string
	// magic is how such a file starts, where '?' is any byte. No text starts so.
	magic string
	open  func(*bufio.Reader, requirer) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", ".gz", "\x1f\x8b\x08", func(r *bufio.Reader, _ requirer) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	{"bzip2", ".bz2", "BZh?1AY&SY", func(r *bufio.Reader, _ requirer) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	{"zstd", ".zst", "\x28\xb5\x2f\xfd", openZstd},
	{"snappy", ".snappy", snappyFrameMagic, openSnappy},
	{"deflate", ".deflate", "", openDeflate},
}

const snappyFrameMagic = "\xff\x06\x00\x00sNaPpY"

// foreignFiles are kinds of file that turn up in text tables by mistake.
var foreignFiles = []struct{ magic, advice string }{
	{"PAR1\x15", "this is a Parquet file. Its table needs STORED AS PARQUET"},
	{"Obj\x01?\x16avro.", "this is an Avro file, which is not supported"},
	{"PK\x03\x04", "this is a zip archive or a spreadsheet. Unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "this is a spreadsheet. Save it as CSV"},
	{"\xfd7zXZ", "xz compression is not supported. Use gzip, bzip2 or zstd"},
	{"\x89LZO", "LZO compression is not supported. Use gzip, bzip2 or zstd"},
	{"\x04\x22\x4d\x18", "LZ4 compression of text is not supported. Use gzip, bzip2 or zstd"},
	{"\xff\xfe\x00\x00", "this file is UTF-32, which is not supported. Convert it to UTF-8"},
	{"\x00\x00\xfe\xff", "this file is UTF-32, which is not supported. Convert it to UTF-8"},
	{strings.Repeat("?", 257) + "ustar\x00", "this is a tar archive. Unpack it"},
	{strings.Repeat("?", 257) + "ustar  \x00", "this is a tar archive. Unpack it"},
}

func hasMagic(head []byte, magic string) bool {
	if magic == "" || len(head) < len(magic) {
		return false
	}
	for i := range len(magic) {
		if magic[i] != '?' && magic[i] != head[i] {
			return false
		}
	}
	return true
}

func findCodec(matches func(codec) bool) *codec {
	if i := slices.IndexFunc(codecs, matches); i >= 0 {
		return &codecs[i]
	}
	return nil
}

func codecBySuffix(name string) *codec {
	return findCodec(func(c codec) bool { return strings.EqualFold(path.Ext(name), c.suffix) })
}

// codecOf trusts a file's first bytes over its name. It is nil for plain text.
func codecOf(name string, head []byte) *codec {
	if c := findCodec(func(c codec) bool { return hasMagic(head, c.magic) }); c != nil || len(head) == 0 {
		return c
	}
	return codecBySuffix(name)
}

// decompress returns a reader whose errors say what is wrong with the file.
func (c *codec) decompress(input io.Reader, require requirer) (io.ReadCloser, error) {
	r, err := c.open(bufio.NewReaderSize(input, 256<<10), require)
	if err != nil {
		return nil, c.explain(err)
	}
	return &decompressor{r, c}, nil
}

func (c *codec) explain(err error) error {
	if errors.Is(err, batch.ErrMemoryFull) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("the %s data is cut short", c.name)
	}
	return fmt.Errorf("cannot be read as %s: %w", c.name, err)
}

type decompressor struct {
	io.ReadCloser
	codec *codec
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.codec.explain(err)
	}
	return n, err
}

func openZstd(r *bufio.Reader, require requirer) (io.ReadCloser, error) {
	var header zstd.Header
	if head, _ := r.Peek(zstd.HeaderMaxSize); header.Decode(head) == nil {
		history := header.WindowSize
		if header.SingleSegment {
			history = header.FrameContentSize
		}
		if err := require(int(min(history, maxCodecBuffer)), "the window of zstd"); err != nil {
			return nil, err
		}
	}
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxCodecBuffer))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// openDeflate reads Hadoop's .deflate, which has zlib's header, and bare deflate too.
func openDeflate(r *bufio.Reader, _ requirer) (io.ReadCloser, error) {
	if head, _ := r.Peek(2); len(head) < 2 || head[0]&0x0f != 8 || binary.BigEndian.Uint16(head)%31 != 0 {
		return flate.NewReader(r), nil
	}
	stream, err := zlib.NewReader(r)
	return &zlibStreams{stream, r}, err
}

// zlibStreams reads streams that follow one another, as gzip does its members.
type zlibStreams struct {
	io.ReadCloser
	input *bufio.Reader
}

func (z *zlibStreams) Read(p []byte) (int, error) {
	n, err := z.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		if _, err = z.input.Peek(1); err == nil {
			err = z.ReadCloser.(zlib.Resetter).Reset(z.input, nil)
		}
	}
	return n, err
}

func openSnappy(r *bufio.Reader, require requirer) (io.ReadCloser, error) {
	if head, _ := r.Peek(len(snappyFrameMagic)); string(head) == snappyFrameMagic {
		return io.NopCloser(s2.NewReader(r)), nil
	}
	return io.NopCloser(&hadoopSnappy{input: r, require: require}), nil
}

// hadoopSnappy reads Hadoop's blocks: each has its full length, and then chunks
// that each have their compressed length.
type hadoopSnappy struct {
	input                    io.Reader
	require                  requirer
	blockLeft, longest       int
	compressed, chunk, ready []byte
}

func (h *hadoopSnappy) Read(p []byte) (n int, err error) {
	for len(h.ready) == 0 && err == nil {
		if h.blockLeft == 0 {
			h.blockLeft, err = h.readLength()
		} else if err = h.readChunk(); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	n = copy(p, h.ready)
	h.ready = h.ready[n:]
	return n, err
}

func (h *hadoopSnappy) readLength() (int, error) {
	var length uint32
	if err := binary.Read(h.input, binary.BigEndian, &length); err != nil {
		return 0, err
	}
	if length > maxCodecBuffer {
		return 0, fmt.Errorf("a block is longer than the limit of %d MB", maxCodecBuffer>>20)
	}
	if more := int(length) - h.longest; more > 0 {
		// A block is held both compressed and not.
		if err := h.require(2*more, "a block of snappy"); err != nil {
			return 0, err
		}
		h.longest = int(length)
	}
	return int(length), nil
}

func (h *hadoopSnappy) readChunk() error {
	length, err := h.readLength()
	if err != nil {
		return err
	}
	h.compressed = slices.Grow(h.compressed[:0], length)[:length]
	if _, err := io.ReadFull(h.input, h.compressed); err != nil {
		return err
	}
	if length, err = s2.DecodedLen(h.compressed); err != nil || length > h.blockLeft {
		return s2.ErrCorrupt
	}
	h.chunk, err = s2.Decode(h.chunk[:cap(h.chunk)], h.compressed)
	h.ready, h.blockLeft = h.chunk, h.blockLeft-length
	return err
}
