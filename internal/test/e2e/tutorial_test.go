package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A tutorialStep is a block of commands, and the output that the page shows for it. A line of "…" in the output
// stands for any lines.
type tutorialStep struct{ commands, output string }

const (
	tutorialAddress = "http://127.0.0.1:8080"
	endOfStep       = "end of step, with exit code "
)

func TestTutorialCanBeFollowed(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	steps := tutorialSteps(string(page))
	last := len(steps) - 1
	if last < 1 || steps[last].commands != "waybill serve\n" {
		t.Fatal("the tutorial should end with `waybill serve`, which runs until it is stopped")
	}
	for name, zone := range map[string]string{"west": "Pacific/Pago_Pago", "east": "Pacific/Kiritimati"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell := startTutorialShell(t, zone)
			for _, step := range steps[:last] {
				step.check(t, shell.run(step.commands))
			}
			shell.serve(steps[last], string(page))
		})
	}
}

func tutorialSteps(page string) (steps []tutorialStep) {
	fenced := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			steps = append(steps, tutorialStep{commands: text})
		case "text":
			steps[len(steps)-1].output = text
		}
	}
	return steps
}

// tutorialMasks hide what differs from one reader to the next. Fingerprints do not, and so are compared.
var tutorialMasks = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`(run +)[0-9a-f]{32}\b`), "${1}ID"},
	{regexp.MustCompile(`\b[0-9a-f]{8}\b`), "ID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`), "NOW"},
	{regexp.MustCompile(`(?m)\d{4}-\d\d-\d\d 02:00$`), "NEXT"},
	{regexp.MustCompile(`(?m) in \d[\d.hms]*$`), " in TIME"},
	{regexp.MustCompile(`\S*/waybill-tutorial/`), "FOLDER/"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "ADDRESS"},
	{regexp.MustCompile(`(?m) +$`), ""},
}

func maskedForTutorial(text string) string {
	for _, mask := range tutorialMasks {
		text = mask.pattern.ReplaceAllString(text, mask.with)
	}
	return text
}

func (s tutorialStep) check(t *testing.T, got string) {
	t.Helper()
	want := strings.ReplaceAll(regexp.QuoteMeta(maskedForTutorial(s.output)), "…\n", `(?:.*\n)*`)
	// A slow machine may add lines of progress to the log.
	want = strings.ReplaceAll(want, "VERIFIED  ", `(?:NOW .*\n)*VERIFIED  `)
	if !regexp.MustCompile(`\A` + want + `\z`).MatchString(maskedForTutorial(got)) {
		t.Errorf("%s\nprinted\n\n%s\nbut the tutorial shows\n\n%s", s.commands, got, s.output)
	}
}

// A tutorialShell is the one shell in which the reader types every command.
type tutorialShell struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Reader
}

func startTutorialShell(t *testing.T, zone string) *tutorialShell {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh")
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "TZ=" + zone, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	return &tutorialShell{t, cmd, input, bufio.NewReader(output)}
}

func (s *tutorialShell) readLine() string {
	s.t.Helper()
	line, err := s.output.ReadString('\n')
	if err != nil {
		s.t.Fatalf("the shell has ended: %v\n%s", err, line)
	}
	return line
}

// run returns what some commands printed. The last of them must succeed.
func (s *tutorialShell) run(commands string) string {
	s.t.Helper()
	fmt.Fprintf(s.input, "%secho \"%s$?\"\n", commands, endOfStep)
	var printed strings.Builder
	for {
		text, code, ended := strings.Cut(s.readLine(), endOfStep)
		printed.WriteString(text)
		if !ended {
			continue
		}
		if code != "0\n" {
			s.t.Fatalf("%s\nended with exit code %s%s", commands, code, printed.String())
		}
		return printed.String()
	}
}

// serve starts the server, on a free port rather than the page's, and opens the two days that the page links to.
func (s *tutorialShell) serve(step tutorialStep, page string) {
	s.t.Helper()
	fmt.Fprintf(s.input, "exec %s --listen :0\n", strings.TrimSpace(step.commands))
	greeting := s.readLine()
	step.check(s.t, greeting)
	address := regexp.MustCompile(`http://\S+`).FindString(greeting)
	days := map[string]string{"/?date=2026-03-03": "only run of this day delivered", "/?date=2026-03-04": "No run had come"}
	for path, want := range days {
		if !strings.Contains(page, "<"+tutorialAddress+path+">") {
			s.t.Errorf("the tutorial no longer links to %s", path)
		}
		if !strings.Contains(s.browse(address+path), want) {
			s.t.Errorf("the page %s lacks %q", path, want)
		}
	}
	if err := s.cmd.Process.Signal(syscall.SIGINT); err != nil {
		s.t.Fatal(err)
	}
	if err := s.cmd.Wait(); err != nil {
		s.t.Errorf("after Ctrl-C, the server ended with: %v", err)
	}
}

func (s *tutorialShell) browse(url string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return string(body)
}
