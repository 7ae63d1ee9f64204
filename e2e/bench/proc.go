package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// memoryOf reads a field of the process's status in /proc, in MiB.
func memoryOf(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, fmt.Errorf("read %s: %w", field, err)
	}
	return kibibytes / kib, nil
}

// cpuTimeOf reads the user and system time of all the process's threads from /proc.
func cpuTimeOf(pid int) (time.Duration, error) {
	const (
		tick = 10 * time.Millisecond // USER_HZ is 100 wherever Go runs on Linux.
		// userField is the place of utime among the fields after the name. stime follows it.
		userField = 11
	)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	text := string(stat)
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) < userField+2 {
		return 0, fmt.Errorf("no CPU times in %q", text)
	}
	var user, system int64
	if _, err := fmt.Sscan(fields[userField]+" "+fields[userField+1], &user, &system); err != nil {
		return 0, fmt.Errorf("read CPU times: %w", err)
	}
	return time.Duration(user+system) * tick, nil
}
