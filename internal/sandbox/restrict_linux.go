package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// deniedSyscalls access the user's kernel keyrings, or allocate memory that belongs to no process and so is not
// counted by the memory limit and persists after a reset.
var deniedSyscalls = []uint32{
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP,
	unix.SYS_MEMFD_CREATE, unix.SYS_SHMGET, unix.SYS_MSGGET, unix.SYS_SEMGET, unix.SYS_MQ_OPEN,
}

var auditArchitectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// installSyscallFilter makes deniedSyscalls, and every call of another ABI, fail with ENOSYS in this process and its
// descendants.
func installSyscallFilter() error {
	architecture, isKnown := auditArchitectures[runtime.GOARCH]
	if !isKnown {
		return fmt.Errorf("architecture: got %s, expected amd64 or arm64", runtime.GOARCH)
	}
	const numberOffset, architectureOffset, x32Bit = 0, 4, 1 << 30 // see seccomp(2)
	deny := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_ABS, K: architectureOffset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: architecture, Jt: 1}, deny,
		{Code: unix.BPF_LD | unix.BPF_ABS, K: numberOffset},
		{Code: unix.BPF_JMP | unix.BPF_JGE, K: x32Bit, Jf: 1}, deny,
	}
	for _, number := range deniedSyscalls {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: number, Jf: 1}, deny)
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("cannot install the seccomp filter: %w", errno)
	}
	return nil
}

// restrictThread removes the privileges that a child would inherit from the calling thread, which must be locked. As
// far as the kernel supports Landlock, the child can write only to dataDirectory and devices, and cannot signal init or
// connect to an abstract socket outside the sandbox.
func restrictThread() error {
	err := errors.Join(unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if err != nil {
		return err
	}
	config := landlock.V6.BestEffort()
	config.HandledAccessNet = 0 // the network namespace controls network access
	// A rule on dataDirectory itself would be invalidated by each reset, while a fork server persists across resets.
	writable := landlock.RWDirs(filepath.Dir(dataDirectory)).WithRefer()
	ruleset, flags, err := config.NewRulesetFD(landlock.RODirs("/"), writable, landlock.RWFiles(devicePaths...).WithIoctlDev())
	if err != nil || ruleset < 0 {
		return err
	}
	defer unix.Close(ruleset)
	return landlocksyscall.LandlockRestrictSelf(ruleset, flags)
}
