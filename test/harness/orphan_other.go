//go:build !linux

package harness

import "syscall"

// dieWithParent can do nothing here: only Linux has a signal for a parent's death.
func dieWithParent() *syscall.SysProcAttr { return nil }
