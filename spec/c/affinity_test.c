/* A worker that finds itself on its caller's processor leaves it, and must not stay bound to the others. */
#include "system.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static void leaving_a_processor_keeps_the_affinity(void **state) {
  (void)state;
  system_affinity before = {0}, after = {0};
  int processors = system_affinity_save(&before);
  if (processors < 2 || prctl(PR_GET_SECCOMP) > 0) skip();
  /* The scheduler is free to bring the thread back at once, but seldom does. */
  enum { TRIES = 40 };
  int moves = 0;
  for (int i = 0; i < TRIES; i++) {
    int processor = system_current_processor();
    system_leave_processor(processor, processors);
    moves += system_current_processor() != processor;
  }
  assert_true(moves > TRIES / 4);
  assert_int_equal(system_affinity_save(&after), processors);
  assert_memory_equal(&before, &after, sizeof before);
}

static void a_bound_thread_stays_bound(void **state) {
  (void)state;
  system_affinity before, bound;
  if (system_affinity_save(&before) < 2 || !system_affinity_narrow()) skip();
  int processor = system_current_processor();
  system_leave_processor(processor, 1);
  int processor_after = system_current_processor(), count_after = system_affinity_save(&bound);
  system_affinity_restore(&before);
  assert_int_equal(processor_after, processor);
  assert_int_equal(count_after, 1);
}

static bool forbid_setting_affinity(void) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static void a_filter_does_not_kill_the_host(void **state) {
  (void)state;
  enum { NO_FILTERS = 2 };
  pid_t child = fork();
  assert_true(child >= 0);
  if (child == 0) {
    if (!forbid_setting_affinity()) _exit(NO_FILTERS);
    system_leave_processor(system_current_processor(), 1);
    _exit(0);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFEXITED(status));
  if (WEXITSTATUS(status) == NO_FILTERS) skip();
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(leaving_a_processor_keeps_the_affinity),
                                     cmocka_unit_test(a_bound_thread_stays_bound),
                                     cmocka_unit_test(a_filter_does_not_kill_the_host)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
