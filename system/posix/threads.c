#include "system.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

void system_lock_create(system_lock *lock) { pthread_mutex_init(lock, NULL); }
void system_lock_destroy(system_lock *lock) { pthread_mutex_destroy(lock); }
void system_lock_acquire(system_lock *lock) { pthread_mutex_lock(lock); }
void system_lock_release(system_lock *lock) { pthread_mutex_unlock(lock); }

void system_condition_create(system_condition *condition) { pthread_cond_init(condition, NULL); }
void system_condition_destroy(system_condition *condition) { pthread_cond_destroy(condition); }
void system_condition_wait(system_condition *condition, system_lock *lock) { pthread_cond_wait(condition, lock); }
void system_condition_wake_all(system_condition *condition) { pthread_cond_broadcast(condition); }

void system_call_once(system_once *once, void (*function)(void)) { pthread_once(once, function); }

bool system_thread_start(system_thread *thread, size_t stack_bytes, void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool started = (stack_bytes == 0 || pthread_attr_setstacksize(&attributes, stack_bytes) == 0) &&
                 pthread_create(thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

void system_thread_join(system_thread *thread) { pthread_join(*thread, NULL); }

void system_thread_yield(void) { sched_yield(); }

size_t system_default_stack_bytes(void) {
  pthread_attr_t attributes;
  size_t bytes = 0;
  if (pthread_attr_init(&attributes) != 0) return 0;
  (void)pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

bool system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

#ifdef __linux__

_Static_assert(sizeof(cpu_set_t) <= sizeof(system_affinity), "an affinity must hold a cpu_set_t");

int system_affinity_save(system_affinity *saved) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 0;
  memcpy(saved, &allowed, sizeof allowed);
  return CPU_COUNT(&allowed);
}

void system_affinity_restore(const system_affinity *saved) {
  cpu_set_t allowed;
  memcpy(&allowed, saved, sizeof allowed);
  (void)sched_setaffinity(0, sizeof allowed, &allowed);
}

bool system_affinity_narrow(void) {
  int processor = sched_getcpu();
  if (processor < 0 || processor >= CPU_SETSIZE) return false;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(processor, &one);
  return sched_setaffinity(0, sizeof one, &one) == 0;
}

int system_current_processor(void) { return sched_getcpu(); }

void system_leave_processor(int processor, int least) {
  cpu_set_t allowed;
  if (processor < 0 || processor >= CPU_SETSIZE) return;
  /* A seccomp filter may kill the host for sched_setaffinity, as that of a hardened systemd service does. */
  if (prctl(PR_GET_SECCOMP) > 0) return;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < least) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) (void)sched_setaffinity(0, sizeof allowed, &allowed);
}

#else

int system_affinity_save(system_affinity *saved) {
  (void)saved;
  return 0;
}

void system_affinity_restore(const system_affinity *saved) { (void)saved; }
bool system_affinity_narrow(void) { return false; }
int system_current_processor(void) { return -1; }
void system_leave_processor(int processor, int least) { (void)processor, (void)least; }

#endif

/* A Linux container's share of the processors, rounded up; 0 if there is no such limit. */
static long container_share(void) {
  int file = open("/sys/fs/cgroup/cpu.max", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char text[64] = "";
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  char *rest = text;
  long quota = length > 0 ? strtol(text, &rest, 10) : 0;
  long period = strtol(rest, NULL, 10);
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

int system_processor_count(void) {
  system_affinity allowed;
  long count = system_affinity_save(&allowed), share = container_share();
  if (count == 0) count = sysconf(_SC_NPROCESSORS_ONLN);
  if (share > 0 && share < count) count = share;
  return count < 1 ? 1 : (int)count;
}
