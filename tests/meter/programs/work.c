/* Does what its arguments say, in order: see main. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double cpu_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *spin(void *seconds) {
  for (double end = cpu_time() + *(double *)seconds; cpu_time() < end;) {
  }
  return NULL;
}

static void touch(size_t pages) {
  size_t size = (size_t)sysconf(_SC_PAGESIZE);
  char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * size, MADV_NOHUGEPAGE);
  for (size_t page = 0; page < pages; page++) memory[page * size] = 1;
}

/* Prints CPU seconds, page faults and context switches, with those of its children. */
static void print_usage(void) {
  double seconds = 0;
  long faults = 0, switches = 0;
  for (int children = 0; children < 2; children++) {
    struct rusage used;
    getrusage(children ? RUSAGE_CHILDREN : RUSAGE_SELF, &used);
    seconds += (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec);
    seconds += (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    faults += used.ru_minflt + used.ru_majflt;
    switches += used.ru_nvcsw + used.ru_nivcsw;
  }
  printf("%f %ld %ld\n", seconds, faults, switches);
}

/* Makes perf_event_open fail for this process and its children, as a container does. */
static void forbid_perf(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
}

/* Whether the kernel lets this process count its cycles and instructions. */
static int has_counters(void) {
  struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE, .size = sizeof event, .exclude_kernel = 1, .exclude_hv = 1};
  event.config = PERF_COUNT_HW_CPU_CYCLES;
  if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0) return 0;
  event.config = PERF_COUNT_HW_INSTRUCTIONS;
  return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

int main(int count, char **words) {
  for (int at = 1; at < count; at++) {
    const char *step = words[at], *rest = strchr(step, '=');
    double number = rest ? atof(++rest) : 0;
#define IS(name) (strncmp(step, name, strlen(name)) == 0)
    if (IS("spin=")) {
      spin(&number);
    } else if (IS("thread=")) {
      pthread_t thread;
      pthread_create(&thread, NULL, spin, &number);
      pthread_join(thread, NULL);
    } else if (IS("sleep=")) {
      usleep((useconds_t)(number * 1e6));
    } else if (IS("naps=")) {
      while (number-- > 0) usleep(500);
    } else if (IS("touch=")) {
      touch((size_t)number);
    } else if (IS("write=")) {
      if (write(open("/dev/null", O_WRONLY), calloc((size_t)number, 1), (size_t)number) < 0) abort();
    } else if (IS("child=")) { /* A child touches pages, lingers and is waited for. */
      if (fork() == 0) {
        touch((size_t)number);
        usleep(150000);
        _exit(0);
      }
      wait(NULL);
    } else if (IS("pid=")) {
      FILE *file = fopen(rest, "w");
      fprintf(file, "%d\n", getpid());
      fclose(file);
    } else if (IS("until=")) { /* Waits for a file, but gives up after a minute. */
      for (int tries = 0; access(rest, F_OK) != 0; tries++) {
        if (tries > 6000) return 99;
        usleep(10000);
      }
    } else if (IS("usage")) {
      print_usage();
    } else if (IS("has-counters")) {
      puts(has_counters() ? "yes" : "no");
    } else if (IS("without-perf")) {
      forbid_perf();
      execvp(words[at + 1], words + at + 1);
      abort();
    } else {
      abort();
    }
  }
  return 0;
}
