package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A console is standard error. It is the log's handler, masks passwords, and on
// a terminal keeps a status line below everything else.
type console struct {
	secrets *secret.Scrubber
	level   slog.Level
	// terminal is nil if standard error is not one.
	terminal *os.File

	mu     sync.Mutex
	out    io.Writer
	copy   io.Writer // of the log, or nil
	status bool      // a status line is showing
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

// Messages are whole sentences, so there are no attributes to keep.
func (c *console) WithAttrs([]slog.Attr) slog.Handler { return c }
func (c *console) WithGroup(string) slog.Handler      { return c }

func (c *console) Handle(_ context.Context, record slog.Record) error {
	line := printable(c.secrets.Scrub(record.Message)) + "\n"
	if record.Level == slog.LevelWarn {
		line = "warning: " + line
	}
	stamped := record.Time.Format(time.DateTime) + " " + line
	if c.terminal == nil {
		line = stamped
	}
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
	for line := range strings.Lines(c.secrets.Scrub(err.Error())) {
		fmt.Fprintln(c, "waybill: "+printable(strings.TrimSuffix(line, "\n")))
	}
}

func (c *console) Write(p []byte) (int, error) { return c.beside(c.out).Write(p) }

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
