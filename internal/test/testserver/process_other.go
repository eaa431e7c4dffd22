//go:build !linux

package testserver

import (
	"os/exec"
	"syscall"
)

func dieWithParent(*exec.Cmd, syscall.Signal) {}

// seemingly changes nothing, as only Linux has user namespaces.
func seemingly(int) *syscall.SysProcAttr { return nil }
