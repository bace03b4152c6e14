/* Preloaded ahead of libfaketime, to mend two things.

   libfaketime opens and parses a file at every look at the clock, which can double a server's work. The
   usual ways to ask the time are answered here instead, from the same lead in shared memory.

   It also moves the monotonic clock but not the deadlines of some waits. Uncorrected, a wait such as Python's
   Event.wait(1) or Queue.get(timeout=1) never times out. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *lead; /* In milliseconds. Null where it cannot be read. */
static int leaves_monotonic;
static __typeof__(clock_gettime) *real_clock;

__attribute__((constructor)) static void map_the_lead(void) {
    const char *path = getenv("DISTIL_CLOCK_LEAD");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return;
    void *mapped = mmap(NULL, sizeof *lead, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    leaves_monotonic = getenv("FAKETIME_DONT_FAKE_MONOTONIC") != NULL;
    real_clock = dlsym(dlopen("libc.so.6", RTLD_LAZY), "clock_gettime");
    if (mapped != MAP_FAILED && real_clock) lead = mapped;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    static __typeof__(clock_gettime) *libfaketime;
    int is_wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    int is_monotonic = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE ||
                       clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_BOOTTIME;
    if (!lead || !(is_wall || is_monotonic)) {
        if (!libfaketime) libfaketime = dlsym(RTLD_NEXT, "clock_gettime");
        return libfaketime(clock, now);
    }
    int64_t milliseconds = is_wall || !leaves_monotonic ? *lead : 0;
    if (real_clock(clock, now)) return -1;
    long nanoseconds = now->tv_nsec + milliseconds % 1000 * 1000000;
    now->tv_sec += milliseconds / 1000 + nanoseconds / 1000000000;
    now->tv_nsec = nanoseconds % 1000000000;
    return 0;
}

int gettimeofday(struct timeval *now, void *zone) {
    struct timespec precise;
    if (zone) syscall(SYS_gettimeofday, NULL, zone);
    if (clock_gettime(CLOCK_REALTIME, &precise)) return -1;
    TIMESPEC_TO_TIMEVAL(now, &precise);
    return 0;
}

time_t time(time_t *copy) {
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now)) return -1;
    if (copy) *copy = now.tv_sec;
    return now.tv_sec;
}

static struct timespec on_real_clock(clockid_t clock, const struct timespec *deadline) {
    struct timespec faked, real;
    clock_gettime(clock, &faked);
    syscall(SYS_clock_gettime, clock, &real);
    long nanoseconds = real.tv_nsec + (deadline->tv_nsec - faked.tv_nsec) + 1000000000;
    real.tv_sec += deadline->tv_sec - faked.tv_sec - 1 + nanoseconds / 1000000000;
    real.tv_nsec = nanoseconds % 1000000000;
    return real;
}

/* Straight from libc, so that a libfaketime which wraps these too does not correct them twice. */
#define FROM_LIBC(name) \
    static __typeof__(name) *wait; \
    if (!wait) wait = dlsym(dlopen("libc.so.6", RTLD_LAZY), #name)

int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    FROM_LIBC(sem_clockwait);
    struct timespec real = on_real_clock(clock, deadline);
    return wait(semaphore, clock, &real);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline) {
    FROM_LIBC(pthread_cond_clockwait);
    struct timespec real = on_real_clock(clock, deadline);
    return wait(condition, mutex, clock, &real);
}

/* libfaketime would read this deadline by its own monotonic clock, which starts elsewhere than ours. A
   condition does not tell its clock, but the deadline does: one counts from boot, and the other from 1970. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline) {
    clockid_t clock = deadline->tv_sec < time(NULL) / 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return pthread_cond_clockwait(condition, mutex, clock, deadline);
}

/* With the monotonic clock left alone, libfaketime still shifts this deadline, and Python's sleep fails. */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until, struct timespec *left) {
    FROM_LIBC(clock_nanosleep);
    struct timespec real = flags & TIMER_ABSTIME ? on_real_clock(clock, until) : *until;
    return wait(clock, flags, &real, left);
}
