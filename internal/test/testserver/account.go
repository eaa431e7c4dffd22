package testserver

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const nobody = 65534

// withoutRoot readies the server's folder for a program that refuses to run as root,
// and returns what gives each of its processes an account.
func (s *server) withoutRoot(program string) (account func() *syscall.SysProcAttr, err error) {
	if os.Geteuid() != 0 {
		return func() *syscall.SysProcAttr { return nil }, nil
	}
	if !openToAll(program) { // it is under root's home, where another account could not load it
		return func() *syscall.SysProcAttr { return seemingly(nobody) }, nil
	}
	account = func() *syscall.SysProcAttr {
		return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return account, filepath.WalkDir(s.folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chown(path, nobody, nobody)
	})
}

// openToAll reports whether every account may run a program.
func openToAll(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}
