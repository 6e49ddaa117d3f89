/* What only a host can do with plug-ins: link one in, and forbid the engine to load any. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "../../examples/device/example.c" // NOLINT(bugprone-suspicious-include)
#include "api/api.h"
#include "core/plugins.h"

#undef fail
#include <cmocka.h>

static mt_context *new_context(void) {
  char message[MT_MESSAGE_SIZE];
  mt_context *cx = context_new(NULL, 0, message);
  assert_non_null(cx);
  return cx;
}

static void assert_refused(mt_context *cx, const char *tag, const char *words) {
  assert_null(device_find(cx, tag));
  assert_non_null(strstr(cx->message, words));
  clear_error(cx);
}

static void a_linked_device_belongs_to_one_context(void **state) {
  (void)state;
  assert_int_equal(unsetenv("MOONTENSOR_PLUGINS"), 0);
  mt_context *cx = new_context();
  mt_context *other = new_context();
  assert_int_equal(plugin_register(cx, mt_plugin()), MT_OK);
  assert_int_equal(plugin_register(cx, mt_plugin()), MT_OK);
  mt_device *device = device_find(cx, "example");
  assert_non_null(device);
  assert_ptr_equal(device, device_find(cx, "example"));
  assert_refused(other, "example", "unknown device");
  context_release(other);
  context_release(cx);
}

static int waits, waits_at_release = -1;

static mt_status count_wait(void *device, char *message) {
  (void)device, (void)message;
  waits++;
  return MT_OK;
}

static void note_release(void *user) {
  (void)user;
  waits_at_release = waits;
}

static void a_borrowed_buffer_goes_back_only_after_queued_work(void **state) {
  (void)state;
  mt_device_interface queueing = *mt_plugin();
  queueing.synchronize = count_wait;
  mt_context *cx = new_context();
  assert_int_equal(plugin_register(cx, &queueing), MT_OK);
  double element;
  mt_loan loan = {.data = device_address(&element), .dtype = MT_FLOAT64, .release = note_release};
  size_t scope = scope_open(cx);
  borrow_buffer(cx, device_find(cx, "example"), &loan);
  assert_int_equal(cx->status, MT_OK);
  scope_close(cx, scope);
  assert_int_equal(waits_at_release, 1);
  context_release(cx);
}

static void a_host_can_forbid_loading(void **state) {
  (void)state;
  assert_int_equal(setenv("MOONTENSOR_PLUGINS", "/no/such.so", 1), 0);
  mt_context *cx = new_context();
  assert_refused(cx, "example", "/no/such.so");
  assert_int_equal(plugins_forbid_loading(cx), MT_OK);
  assert_refused(cx, "example", "unknown device");
  assert_refused(cx, "cuda", "does not allow");

  mt_device_list list;
  assert_int_equal(plugin_register(cx, mt_plugin()), MT_OK);
  assert_int_equal(devices_list(cx, &list), MT_OK);
  assert_int_equal(list.count, 2);
  assert_string_equal(list.tags[1], "example");
  context_release(cx);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_linked_device_belongs_to_one_context),
                                     cmocka_unit_test(a_borrowed_buffer_goes_back_only_after_queued_work),
                                     cmocka_unit_test(a_host_can_forbid_loading)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
