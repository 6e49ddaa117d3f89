/* A worker that finds itself on its caller's processor leaves it, and must not stay bound to the others. */
#include "system.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void leaving_a_processor_keeps_the_affinity(void **state) {
  (void)state;
  system_affinity before = {0}, after = {0};
  int processors = system_affinity_save(&before);
  if (processors < 2) skip();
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

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(leaving_a_processor_keeps_the_affinity),
                                     cmocka_unit_test(a_bound_thread_stays_bound)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
