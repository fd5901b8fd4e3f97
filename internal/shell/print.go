package shell

import (
	"bufio"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// printer shows one result set. Write errors surface in flush and finish.
type printer interface {
	// print adds a row, which it must not keep.
	print(row []string)
	// flush follows each batch, so that a slow query shows what it has.
	flush() error
	finish() error
}

func (s *Shell) newPrinter(names []string) printer {
	output := bufio.NewWriterSize(s.config.Rows, 64<<10)
	if s.config.Delimiter == "" {
		t := &table{output: output, widths: make([]int, len(names))}
		t.print(names)
		return t
	}
	d := &delimited{output: output, delimiter: s.config.Delimiter, special: s.config.Delimiter + "\"\r\n"}
	if s.config.PrintHeader {
		d.print(names)
	}
	return d
}

// delimited prints rows for programs, quoted as in CSV where that is needed.
type delimited struct {
	output             *bufio.Writer
	delimiter, special string
}

func (d *delimited) print(row []string) {
	for i, field := range row {
		if i > 0 {
			_, _ = d.output.WriteString(d.delimiter)
		}
		if strings.ContainsAny(field, d.special) || field == "" && len(row) == 1 {
			field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
		}
		_, _ = d.output.WriteString(field)
	}
	_ = d.output.WriteByte('\n')
}

func (d *delimited) flush() error  { return d.output.Flush() }
func (d *delimited) finish() error { return d.output.Flush() }

const (
	// maxHeldBytes bounds the rows that a table holds back to learn its widths.
	// A column can still grow later, which shifts those to its right.
	maxHeldBytes = 8 << 20
	// maxPadding keeps one huge value from making every row as long.
	maxPadding = 1000
)

// table prints rows for people. Its first row is the header.
type table struct {
	output    *bufio.Writer
	widths    []int
	held      [][]string
	heldBytes int
	started   bool
}

func (t *table) print(row []string) {
	cells := make([]string, len(row))
	for i, field := range row {
		cells[i] = strings.ReplaceAll(Printable(field), "\t", `\t`)
		for line := range strings.SplitSeq(cells[i], "\n") {
			t.widths[i] = max(t.widths[i], min(width(line), maxPadding))
		}
		t.heldBytes += len(field) + 16
	}
	t.held = append(t.held, cells)
}

func (t *table) flush() error {
	if t.started || t.heldBytes > maxHeldBytes {
		t.release()
	}
	return t.output.Flush()
}

// finish prints nothing for a result without rows, as impala-shell does not.
func (t *table) finish() error {
	if t.started || len(t.held) > 1 {
		t.release()
		t.rule()
	}
	return t.output.Flush()
}

func (t *table) release() {
	if !t.started {
		t.rule()
		t.row(t.held[0])
		t.rule()
		t.held, t.started = t.held[1:], true
	}
	for _, cells := range t.held {
		t.row(cells)
	}
	t.held = t.held[:0]
}

func (t *table) rule() {
	for _, w := range t.widths {
		_, _ = t.output.WriteString("+" + strings.Repeat("-", w+2))
	}
	_, _ = t.output.WriteString("+\n")
}

// row prints as many lines as the tallest cell has, and empties the cells.
func (t *table) row(cells []string) {
	for more := true; more; {
		more = false
		for i, cell := range cells {
			line, rest, cut := strings.Cut(cell, "\n")
			cells[i], more = rest, more || cut
			_, _ = t.output.WriteString("| " + line + strings.Repeat(" ", 1+max(t.widths[i]-width(line), 0)))
		}
		_, _ = t.output.WriteString("|\n")
	}
}

// width returns the columns that a line takes in a terminal.
func width(line string) int {
	for i := range len(line) {
		if line[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(line)
		}
	}
	return len(line)
}

// Printable spells out the bytes that a terminal would obey or garble.
func Printable(text string) string {
	obeyed := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if utf8.ValidString(text) && !strings.ContainsFunc(text, obeyed) {
		return text
	}
	var b []byte
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if obeyed(r) || r == utf8.RuneError && size == 1 {
			b, size = fmt.Appendf(b, `\x%02x`, text[0]), 1
		} else {
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
	return string(b)
}
