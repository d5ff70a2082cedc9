// Makes the addon's file system calls fail, or kills the process at one of them. Load it with LD_PRELOAD.
//
// The addon makes most of its system calls directly, not through the C library, so wrapping functions would miss them.
// Instead a seccomp filter stops each call and asks a thread of ours what to do. Only calls from the addon's own threads
// are counted. This needs Linux 5.5.
//
// JavaScript gives orders by calling access() on a path that does not exist:
//   /toolcrib-fault/arm <first> <last> <errno>   fail the calls with these numbers, from 1; errno 0 kills the process
//   /toolcrib-fault/only <text>                  count only calls whose path argument holds this text; give it first
//   /toolcrib-fault/then <first> <last> <errno>  a second fault, as for arm; give it first
//   /toolcrib-fault/append <path>                in place of the fault, add a line to this file; give it first
//   /toolcrib-fault/disarm                       stop, and write "<count> <name of the first failed call>" to descriptor 3

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ORDER_PREFIX "/toolcrib-fault/"
#define REPORT_DESCRIPTOR 3
#define NO_PATH (-1)
#define APPENDED_LINE "by the user\n"

struct call {
  const char *name;
  int number;
  // The index of the argument that is a path.
  int path_argument;
};

#define CALL(name, path_argument) {#name, SYS_##name, path_argument}

static const struct call CALLS[] = {
    CALL(openat, 1),           CALL(openat2, 1),
    CALL(statx, 1),            CALL(newfstatat, 1),
    CALL(faccessat, 1),        CALL(faccessat2, 1),
    CALL(readlinkat, 1),       CALL(mkdirat, 1),
    CALL(unlinkat, 1),         CALL(renameat, 1),
    CALL(renameat2, 1),        CALL(linkat, 1),
    CALL(symlinkat, 2),        CALL(fchmodat, 1),
    CALL(fchownat, 1),         CALL(inotify_add_watch, 1),
    CALL(read, NO_PATH),       CALL(pread64, NO_PATH),
    CALL(write, NO_PATH),      CALL(pwrite64, NO_PATH),
    CALL(lseek, NO_PATH),      CALL(fstat, NO_PATH),
    CALL(fstatfs, NO_PATH),    CALL(getdents64, NO_PATH),
    CALL(fsync, NO_PATH),      CALL(fdatasync, NO_PATH),
    CALL(ftruncate, NO_PATH),  CALL(fallocate, NO_PATH),
    CALL(fchmod, NO_PATH),     CALL(fchown, NO_PATH),
    CALL(fcntl, NO_PATH),      CALL(flistxattr, NO_PATH),
    CALL(fgetxattr, NO_PATH),  CALL(fsetxattr, NO_PATH),
    CALL(sendfile, NO_PATH),   CALL(copy_file_range, NO_PATH),
    CALL(inotify_init1, NO_PATH),
#ifdef SYS_open
    CALL(open, 0),             CALL(stat, 0),
    CALL(lstat, 0),            CALL(access, 0),
    CALL(readlink, 0),         CALL(chmod, 0),
    CALL(mkdir, 0),            CALL(rmdir, 0),
    CALL(unlink, 0),           CALL(rename, 0),
#endif
};

#define CALL_COUNT (sizeof CALLS / sizeof *CALLS)

static int listener;
static sem_t listener_is_ready;

// The calls with these numbers get this error.
struct range {
  long first, last;
  int error;
};

// All of this belongs to the supervising thread.
static struct {
  bool is_armed;
  long count;
  struct range range, second_range;
  char only[256];
  char append_to[256];
  const char *first_failed;
} fault;

static void die(const char *what) {
  perror(what);
  _exit(70);
}

static const struct call *find_call(int number) {
  for (size_t index = 0; index < CALL_COUNT; index++) {
    if (CALLS[index].number == number) return &CALLS[index];
  }
  abort();
}

static bool is_addon_thread(pid_t thread) {
  char path[64], name[32] = "";
  snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool is_read = read(file, name, sizeof name - 1) > 0;
  close(file);
  return is_read && strncmp(name, "toolcrib", strlen("toolcrib")) == 0;
}

// A thread wakes Node by writing to an eventfd, which cannot fail, and libuv aborts if it does.
static bool wakes_node(const struct seccomp_data *data) {
  struct stat status;
  return data->nr == SYS_write && fstat((int)data->args[0], &status) == 0 && !S_ISREG(status.st_mode);
}

// Only SQLite makes these. It takes any failure for another process's lock and waits, and giving a lock up cannot fail.
static bool is_process_lock(const struct seccomp_data *data) {
  return data->nr == SYS_fcntl && (data->args[1] == F_SETLK || data->args[1] == F_GETLK);
}

static void obey(const char *order) {
  struct range range;
  if (sscanf(order, "only %255s", fault.only) == 1) return;
  if (sscanf(order, "append %255s", fault.append_to) == 1) return;
  if (sscanf(order, "then %ld %ld %d", &range.first, &range.last, &range.error) == 3) {
    fault.second_range = range;
  } else if (sscanf(order, "arm %ld %ld %d", &range.first, &range.last, &range.error) == 3) {
    fault.range = range;
    fault.is_armed = true;
  } else {
    dprintf(REPORT_DESCRIPTOR, "%ld %s\n", fault.count, fault.first_failed ? fault.first_failed : "-");
    memset(&fault, 0, sizeof fault);
  }
}

static void append_line(const char *path) {
  int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0 || write(file, APPENDED_LINE, strlen(APPENDED_LINE)) < 0) die(path);
  close(file);
}

// Gives the error number for this call, or 0 to let it through.
static int decide(const struct seccomp_notif *request) {
  // A child process inherits the filter, and its pointers mean nothing here.
  if (syscall(SYS_tgkill, getpid(), request->pid, 0) != 0) return 0;
  const struct call *call = find_call(request->data.nr);
  const char *path = call->path_argument == NO_PATH ? NULL : (const char *)request->data.args[call->path_argument];
  if (path && strncmp(path, ORDER_PREFIX, strlen(ORDER_PREFIX)) == 0) {
    obey(path + strlen(ORDER_PREFIX));
    return 0;
  }
  if (!fault.is_armed || !is_addon_thread((pid_t)request->pid) || wakes_node(&request->data)) return 0;
  if (is_process_lock(&request->data)) return 0;
  if (fault.only[0] && !(path && strstr(path, fault.only))) return 0;

  fault.count++;
  struct range range = fault.count <= fault.range.last ? fault.range : fault.second_range;
  if (fault.count < range.first || fault.count > range.last) return 0;
  if (!fault.first_failed) fault.first_failed = call->name;
  if (fault.append_to[0]) {
    append_line(fault.append_to);
    return 0;
  }
  if (range.error == 0) kill(getpid(), SIGKILL);
  return range.error;
}

static void *supervise(void *unused) {
  (void)unused;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  sem_wait(&listener_is_ready);
  for (;;) {
    struct seccomp_notif request = {0};
    // This fails when the caller was interrupted or has ended.
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    int error = decide(&request);
    struct seccomp_notif_resp response = {.id = request.id, .error = -error};
    if (error == 0) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
  return NULL;
}

__attribute__((constructor)) static void install(void) {
  unsetenv("LD_PRELOAD");
  // The supervisor starts first, so that the filter does not apply to it.
  pthread_t supervisor;
  sem_init(&listener_is_ready, 0, 0);
  if (pthread_create(&supervisor, NULL, supervise, NULL) != 0) die("pthread_create");

  struct sock_filter filter[CALL_COUNT + 3];
  filter[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
  for (size_t index = 0; index < CALL_COUNT; index++) {
    filter[1 + index] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, CALLS[index].number, CALL_COUNT - index, 0);
  }
  filter[CALL_COUNT + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  filter[CALL_COUNT + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
  struct sock_fprog program = {.len = CALL_COUNT + 3, .filter = filter};

  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) die("prctl");
  listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  if (listener < 0) die("seccomp");
  sem_post(&listener_is_ready);
}
