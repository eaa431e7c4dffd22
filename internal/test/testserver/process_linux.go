package testserver

import (
	"os"
	"os/exec"
	"syscall"
)

// seemingly runs a process in a user namespace, where this account has another number.
func seemingly(id int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}},
	}
}

// dieWithParent stops a server even if the test binary panics or times out.
func dieWithParent(cmd *exec.Cmd, stop syscall.Signal) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = stop
}
