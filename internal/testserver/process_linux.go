package testserver

import (
	"os/exec"
	"syscall"
)

// dieWithParent stops a server even if the test binary panics or times out.
func dieWithParent(cmd *exec.Cmd, stop syscall.Signal) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = stop
}
