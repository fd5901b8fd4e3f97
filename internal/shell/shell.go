// Package shell runs scripts and typed statements on a client, and shows their
// results as impala-shell does. It is not API.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/oribi-db/oribi/client"
)

// ErrFailed means that a statement failed, and that the user has been told why.
var ErrFailed = errors.New("a statement failed")

// Config says how a shell behaves.
type Config struct {
	// Rows takes result sets, Reports profiles and summaries, and Messages all else.
	Rows, Reports, Messages io.Writer
	// Delimiter separates the fields of each row. If it is empty, rows form an aligned table.
	Delimiter   string
	PrintHeader bool
	// IgnoreFailures lets a script go on after a statement that failed.
	IgnoreFailures bool
	ShowProfiles   bool
	// Quiet leaves only errors and warnings in Messages.
	Quiet     bool
	Variables Variables
	// Interrupts cancel the statement that is running or being typed.
	Interrupts <-chan os.Signal
}

// Shell is one user's session.
type Shell struct {
	config  Config
	client  *client.Client
	profile *client.Profile // of the last statement
	depth   int             // of SOURCE commands
	// interrupted is set if the user interrupted the last statement.
	interrupted bool
}

// New returns a shell that runs statements on c.
func New(c *client.Client, config Config) *Shell {
	if config.Variables == nil {
		config.Variables = Variables{}
	}
	return &Shell{config: config, client: c}
}

// outputError is a failure to write a result, after which nothing more should run.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

// execute runs one statement on the cluster and shows its outcome.
func (s *Shell) execute(ctx context.Context, sql string) (err error) {
	select {
	case <-s.config.Interrupts:
		return errInterrupted
	default:
	}
	ctx, stop := s.interruptible(ctx)
	defer func() {
		// An interrupt that came too late for this statement must still stop the next.
		if s.interrupted = stop(); s.interrupted && err == nil {
			err = errInterrupted
		}
	}()
	s.status("Query: %s", abbreviate(sql))
	started := time.Now()
	statement, err := s.client.Submit(ctx, sql)
	if err != nil {
		return err
	}
	rows, err := s.printRows(statement)
	var result *client.Result
	if err == nil {
		result, err = statement.Wait()
	}
	statement.Close()
	if s.profile = statement.Profile(); err == nil {
		s.printOutcome(result, rows, time.Since(started))
	}
	if s.config.ShowProfiles && s.profile != nil {
		s.report("Query Runtime Profile:\n" + s.profile.String())
	}
	return err
}

// interruptible returns a context that the next interrupt cancels. stop reports whether one did.
func (s *Shell) interruptible(ctx context.Context) (_ context.Context, stop func() bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	interrupted := make(chan bool)
	go func() {
		select {
		case <-s.config.Interrupts:
			cancel(errors.New("interrupted by the user"))
			interrupted <- true
		case <-ctx.Done():
			interrupted <- false
		}
	}()
	return ctx, func() bool { cancel(nil); return <-interrupted }
}

// printRows returns how many rows it printed, or -1 if there is no result set.
func (s *Shell) printRows(statement *client.Statement) (int64, error) {
	columns, err := statement.Columns()
	if err != nil || len(columns) == 0 {
		return -1, err
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	output := s.newPrinter(names)
	row := make([]string, len(columns))
	for count := int64(0); ; {
		batch, err := statement.Next()
		if errors.Is(err, io.EOF) || err != nil && count > 0 {
			if err := output.finish(); err != nil {
				return count, outputError{err}
			}
		}
		if errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return count, err
		}
		for i := range batch.Len() {
			for j := range row {
				row[j], _ = batch.Text(i, j)
			}
			output.print(row)
		}
		if err := output.flush(); err != nil {
			return count, outputError{err}
		}
		count += int64(batch.Len())
	}
}

func (s *Shell) printOutcome(result *client.Result, rows int64, took time.Duration) {
	if len(result.Warnings) > 0 {
		s.message("WARNINGS: %s", strings.Join(result.Warnings, "\n"))
	}
	if result.Replayed {
		s.message("This statement had already been committed under its IDEMPOTENCY_KEY, so nothing was written again.")
	}
	switch {
	case rows >= 0:
		s.status("Fetched %d row(s) in %.2fs", rows, took.Seconds())
	case result.Kind == "DML":
		s.status("Modified %d row(s) in %.2fs", result.RowsWritten, took.Seconds())
	}
}

func (s *Shell) message(format string, args ...any) {
	fmt.Fprintln(s.config.Messages, Printable(fmt.Sprintf(format, args...)))
}

func (s *Shell) status(format string, args ...any) {
	if !s.config.Quiet {
		s.message(format, args...)
	}
}

func (s *Shell) report(text string) {
	fmt.Fprintln(s.config.Reports, Printable(strings.TrimRight(text, "\n")))
}

// abbreviate keeps the echo of a huge statement from burying all else.
func abbreviate(sql string) string {
	const longest = 2000
	if len(sql) <= longest {
		return sql
	}
	return strings.ToValidUTF8(sql[:longest], "") + " ..."
}
