package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A console is standard error. It takes the log's records, and on
// a terminal keeps a status line below everything else.
type console struct {
	secrets *secret.Scrubber
	level   slog.Level
	json    bool
	// terminal is nil if standard error is not one.
	terminal *os.File

	mu     sync.Mutex
	out    io.Writer
	copy   io.Writer // of the log, or nil
	status bool      // a status line is showing
	// partial is text whose line has not ended, and so is not yet a JSON object.
	partial string
}

func newConsole(stderr io.Writer, secrets *secret.Scrubber) *console {
	return &console{out: stderr, secrets: secrets, terminal: asTerminal(stderr)}
}

func asTerminal(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return file
	}
	return nil
}

func (c *console) Enabled(_ context.Context, level slog.Level) bool { return level >= c.level }

// useJSON makes every line a JSON object, and ends the status line.
func (c *console) useJSON() { c.json, c.terminal = true, nil }

// format returns a record as it is shown, and with its time. A message is a
// whole sentence, so only JSON has the attributes.
func (c *console) format(ctx context.Context, record slog.Record) (line, stamped string) {
	if c.json {
		var object strings.Builder
		_ = slog.NewJSONHandler(&object, nil).Handle(ctx, record) // a Builder cannot fail
		return object.String(), object.String()
	}
	line = printable(record.Message) + "\n"
	if record.Level == slog.LevelWarn {
		line = "warning: " + line
	}
	stamped = record.Time.Format(time.DateTime) + " " + line
	if c.terminal == nil {
		return stamped, stamped
	}
	return line, stamped
}

func (c *console) Handle(ctx context.Context, record slog.Record) error {
	line, stamped := c.format(ctx, record)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clearStatus()
	if c.copy != nil {
		_, _ = io.WriteString(c.copy, stamped) // a copy must not stop the log
	}
	_, err := io.WriteString(c.out, line)
	return err
}

func (c *console) copyLogTo(w io.Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copy = w
}

func (c *console) fail(err error) {
	if c.json {
		_ = c.writeObject(slog.LevelError, c.secrets.Scrub(err.Error())) // there is nowhere else to say it
		return
	}
	for line := range strings.Lines(c.secrets.Scrub(err.Error())) {
		fmt.Fprintln(c, "waybill: "+printable(strings.TrimSuffix(line, "\n")))
	}
}

// Write shows text that is not the log's, such as a summary, whatever the level.
func (c *console) Write(p []byte) (int, error) {
	if !c.json {
		return c.beside(c.out).Write(p)
	}
	for _, line := range c.completeLines(p) {
		if err := c.writeObject(slog.LevelInfo, line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// completeLines returns the lines that p ends, but for empty ones.
func (c *console) completeLines(p []byte) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	lines := strings.Split(c.partial+string(p), "\n")
	last := len(lines) - 1
	c.partial = lines[last]
	return slices.DeleteFunc(lines[:last], func(line string) bool { return line == "" })
}

func (c *console) writeObject(level slog.Level, text string) error {
	record := slog.NewRecord(time.Now(), level, text, 0)
	return slog.NewJSONHandler(c.beside(c.out), nil).Handle(context.Background(), record)
}

// beside returns a writer that takes the status line away before it writes to w.
func (c *console) beside(w io.Writer) io.Writer { return statusAwareWriter{c, w} }

type statusAwareWriter struct {
	console *console
	out     io.Writer
}

func (b statusAwareWriter) Write(p []byte) (int, error) {
	b.console.mu.Lock()
	defer b.console.mu.Unlock()
	b.console.clearStatus()
	return b.out.Write(p)
}

const eraseLine = "\r\x1b[K"

func (c *console) showStatus(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprint(c.out, eraseLine+line)
	c.status = true
}

func (c *console) clearStatus() {
	if c.status {
		fmt.Fprint(c.out, eraseLine)
		c.status = false
	}
}

func (c *console) width() int {
	if width, _, err := term.GetSize(int(c.terminal.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// printable escapes control characters, so that data quoted in a message can
// neither forge a line of the log nor command the terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
