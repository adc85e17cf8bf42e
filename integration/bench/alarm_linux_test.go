package bench

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps on a timer of the kernel's. Go's own count whole milliseconds from a
// process's last wake-up, so they would delay most whoever receives the most.
type alarm struct {
	fd   int
	file *os.File
}

func newAlarm() alarm {
	fd := must(unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC))
	return alarm{fd, os.NewFile(uintptr(fd), "timer")}
}

func (a alarm) sleep(d time.Duration) {
	if d > 0 {
		check(unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil))
		must(a.file.Read(make([]byte, 8)))
	}
}

func (a alarm) close() { check(a.file.Close()) }
