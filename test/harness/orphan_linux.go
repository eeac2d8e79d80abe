package harness

import "syscall"

// dieWithParent leaves no gateway behind when the tests are killed or time out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
