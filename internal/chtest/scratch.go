package chtest

import (
	"os"
	"os/exec"
)

// scratchDir is a temporary folder that is removed even if this process is killed. A shell waits
// for the end of a pipe and then removes it, so the folder lasts while any process holds the lease.
type scratchDir struct {
	path    string
	lease   *os.File // the pipe's writing end
	janitor *exec.Cmd
}

func newScratchDir() (*scratchDir, error) {
	expiry, lease, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer expiry.Close()
	path, err := os.MkdirTemp("", "chtest-")
	if err != nil {
		_ = lease.Close()
		return nil, err
	}
	// The trap lets the shell outlive a Ctrl-C, which reaches the whole process group.
	janitor := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM; read -r _; rm -rf "$1"`, "janitor", path)
	janitor.Stdin = expiry
	if err := janitor.Start(); err != nil {
		_ = lease.Close()
		_ = os.Remove(path)
		return nil, err
	}
	return &scratchDir{path: path, lease: lease, janitor: janitor}, nil
}

// remove returns once the folder is gone. Other holders of the lease must have ended.
func (d *scratchDir) remove() {
	_ = d.lease.Close()
	_ = d.janitor.Wait()
}
