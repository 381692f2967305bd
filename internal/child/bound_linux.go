package child

import (
	"os/exec"
	"syscall"
)

// startBound gives the command a group of its own, so that all of it can be ended. It dies with gpuwhy, too.
func startBound(cmd *exec.Cmd) (endAll func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// That signal reaches only the first process. A shell in its group ends the rest, once our end of its input is gone.
	guardian := exec.Command("/bin/sh", "-c", "read line; kill -KILL 0")
	guardian.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}
	if _, err := guardian.StdinPipe(); err == nil && guardian.Start() == nil {
		go guardian.Wait() //nolint:errcheck // it is killed with its group
	}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, nil
}
