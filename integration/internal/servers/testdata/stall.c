// Preloaded into a SQL server, this holds up each write to its write-ahead log for
// as long as the file named by SYNCGEN_STALL exists.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_wal(int fd) {
	char name[32], target[PATH_MAX] = "";
	snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
	if (readlink(name, target, sizeof target - 1) < 0)
		return 0;
	return strstr(target, "/pg_wal/") || strstr(target, "/ib_logfile") || strstr(target, "/#ib_redo");
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset) {
	static ssize_t (*next)(int, const void *, size_t, off64_t);
	if (!next)
		next = dlsym(RTLD_NEXT, "pwrite64");
	while (access(getenv("SYNCGEN_STALL"), F_OK) == 0 && is_wal(fd))
		usleep(2000);
	return next(fd, data, size, offset);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
	return pwrite64(fd, data, size, offset);
}
