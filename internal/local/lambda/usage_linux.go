package lambda

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime is the user and system time of all of the process's threads so far.
func (in *Instance) CPUTime() (time.Duration, error) {
	const scheduled = 2 // the kernel's CPUCLOCK_SCHED
	var used unix.Timespec
	err := unix.ClockGettime(int32(^in.pid<<3|scheduled), &used)
	return time.Duration(used.Nano()), err
}

// PeakMiB is the most memory that the process has had resident.
func (in *Instance) PeakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", in.pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)[1]), 64)
	return kibibytes / 1024, err
}
