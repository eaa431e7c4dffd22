package histories

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

// patience is how long something may take before it counts as hung.
const patience = 2 * time.Minute

// A process is waybill, started in a history's folder.
type process struct {
	h       *history
	cmd     *exec.Cmd
	timeout *time.Timer
}

func (h *history) start(args []string, crashSetting string) *process {
	stdout, err := os.Create(h.path("stdout"))
	h.check(err)
	defer stdout.Close()
	stderr, err := os.Create(h.path("stderr"))
	h.check(err)
	defer stderr.Close()

	cmd := exec.Command(binary, args...) //nolint:noctx // wait reaps it, and the timer ends it
	cmd.Dir = h.folder
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.Env = []string{
		"HOME=" + h.folder, "TMPDIR=" + h.folder,
		"WAYBILL_LEDGER=" + h.path("ledger.db"), "WAYBILL_CRASH=" + crashSetting,
		"GOGC=off", "GOMAXPROCS=1", // which make a short process cheaper
	}
	h.check(cmd.Start())
	timeout := time.AfterFunc(patience, func() { _ = cmd.Process.Signal(syscall.SIGABRT) }) // which prints its stacks
	return &process{h: h, cmd: cmd, timeout: timeout}
}

// wait returns when the process has ended or frozen. exec.Cmd does not notice the second.
func (p *process) wait() syscall.WaitStatus {
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	p.h.check(err)
	if !status.Stopped() {
		p.timeout.Stop()
		p.h.check(p.cmd.Process.Release())
	}
	return status
}

func (p *process) thaw() syscall.WaitStatus {
	p.h.check(p.cmd.Process.Signal(syscall.SIGCONT))
	return p.wait()
}

func (p *process) output(name string) string {
	text, err := os.ReadFile(p.h.path(name))
	p.h.check(err)
	return string(text)
}
