/* The interpreter's bar for long loads, on a made-up terminal and clock. */
#include "cli/cli.h"
#include "console.h"
#include "io/progress.h"

#include <setjmp.h>
#include <string.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

static double now = 100;
static bool is_terminal;

double console_clock(void) { return now; }
int console_columns(int descriptor) { return descriptor == STDERR_FILENO ? 35 : 0; }
bool console_is_capable(int descriptor) { return is_terminal && descriptor == STDERR_FILENO; }

/* What a report writes to standard error, when it comes this long after the last. */
static const char *shown_after(mt_context *cx, double seconds, uint64_t percent) {
  static char shown[100];
  int ends[2], standard_error = dup(STDERR_FILENO);
  assert_int_equal(pipe(ends), 0);
  dup2(ends[1], STDERR_FILENO);
  close(ends[1]);
  now += seconds;
  report_progress(cx, "data/measurements.csv", percent, 100);
  dup2(standard_error, STDERR_FILENO);
  close(standard_error);
  memset(shown, 0, sizeof shown);
  assert_true(read(ends[0], shown, sizeof shown - 1) >= 0);
  close(ends[0]);
  return shown;
}

static void shows_only_long_loads_and_tidies_up(void **state) {
  (void)state;
  mt_context cx = {0};
  is_terminal = true;
  show_progress(&cx);
  assert_string_equal(shown_after(&cx, 0, 1), "");
  assert_string_equal(shown_after(&cx, 1, 50), "\r[##########          ]  50% measur\033[K");
  assert_string_equal(shown_after(&cx, 0.01, 51), "");
  assert_string_equal(shown_after(&cx, 1, 100), "\r\033[K");

  assert_string_equal(shown_after(&cx, 60, 1), "");
  assert_string_equal(shown_after(&cx, 0.1, 50), "");
  assert_string_equal(shown_after(&cx, 0.1, 100), "");
}

static void shows_nothing_off_a_terminal(void **state) {
  (void)state;
  mt_context cx = {0};
  is_terminal = false;
  show_progress(&cx);
  assert_string_equal(shown_after(&cx, 0, 1), "");
  assert_string_equal(shown_after(&cx, 1, 50), "");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(shows_only_long_loads_and_tidies_up),
                                     cmocka_unit_test(shows_nothing_off_a_terminal)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
