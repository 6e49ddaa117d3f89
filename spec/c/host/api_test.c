/* Contexts, tensors and calls, from C. */
#include "support.h"

#define BAD MT_ERROR_ARGUMENT

static void expect_no_context(const void *config, const char *text) {
  char message[MT_MESSAGE_SIZE] = "";
  assert_null(mt_context_new(config, message));
  assert_null(mt_context_new(config, NULL));
  if (strstr(message, text) == NULL) fail_msg("the message is: %s", message);
}

static void never_called(void *user, void *memory, size_t bytes) { fail_msg("%p %p %zu", user, memory, bytes); }

static void checks_a_configuration(void **state) {
  (void)state;
  const size_t size = sizeof(mt_config);
  expect_no_context(&(mt_config){0}, "size is not set");
  expect_no_context(&(mt_config){.size = size, .release = never_called}, "go together");
  expect_no_context(&(mt_config){.size = size, .thread_count = -1}, "thread_count");
  expect_no_context(&(mt_config){.size = size, .thread_count = 257}, "thread_count");
  expect_no_context(&(mt_config){.size = size, .flags = 2}, "flags");
  expect_no_context(&(mt_config){.size = size, .memory_limit = 1}, "limit");
  struct {
    mt_config known;
    int64_t later;
  } newer = {{.size = sizeof newer}, 1};
  expect_no_context(&newer, "newer");

  newer.later = 0;
  const mt_config older = {.size = offsetof(mt_config, flags), .flags = 2};
  const mt_config *const good[] = {NULL, &newer.known, &older};
  for (int i = 0; i < COUNT(good); i++) {
    mt_context *cx = mt_context_new(good[i], NULL);
    assert_non_null(cx);
    mt_context_release(cx);
  }
  mt_context_release(NULL);
  assert_string_equal(mt_version(), MT_VERSION);
}

HOST_TEST(makes_and_reads_tensors) {
  size_t before = mt_memory_used(h->cx);
  mt_tensor *x = new_doubles(h, DIMS(2, 3), (double[]){1, 2, 3, 4, 5, 6});
  assert_true(mt_memory_used(h->cx) >= before + 48);
  assert_int_equal(mt_tensor_ndim(x), 2);
  assert_memory_equal(mt_tensor_shape(x), INTS(2, 3), 16);
  assert_memory_equal(mt_tensor_strides(x), INTS(3, 1), 16);
  assert_string_equal(mt_tensor_device(x), "cpu");
  ((double *)mt_tensor_data(x))[1] = 9;
  EXPECT(h, mt_tensor_retain(x), 1, 9, 3, 4, 5, 6);
  double elements[6];
  assert_refused(h, mt_tensor_read(x, elements, 8), BAD, "mt_tensor_read: the elements take 48 bytes, not 8");
  assert_refused(h, mt_tensor_read(x, NULL, 48), BAD, "NULL");
  assert_int_equal(mt_tensor_read(NULL, elements, 48), BAD);
  mt_tensor_release(x);

  EXPECT(h, new_doubles(h, 0, NULL, NULL), 0);
  x = new_doubles(h, DIMS(0, 3), elements);
  assert_null(mt_tensor_data(x));
  assert_ok(h, mt_tensor_read(x, NULL, 0));
  mt_tensor_release(x);
  assert_ok(h, mt_tensor_new(h->cx, MT_BOOL, DIMS(2), "\7", &x));
  assert_memory_equal(mt_tensor_data(x), "\1", 2);
  mt_tensor_release(x);
  assert_null(mt_tensor_retain(NULL));
  mt_tensor_release(NULL);
}

HOST_TEST(refuses_bad_tensors) {
  mt_tensor *x = (mt_tensor *)h;
  assert_refused(h, mt_tensor_new(h->cx, (mt_dtype)15, 0, NULL, NULL, &x), BAD, "15 is no dtype");
  assert_null(x);
  assert_refused(h, mt_tensor_new(h->cx, MT_INT8, 17, INTS(1), NULL, &x), BAD, "ndim");
  assert_refused(h, mt_tensor_new(h->cx, MT_INT8, 1, NULL, "", &x), BAD, "shape is NULL");
  assert_refused(h, mt_tensor_new(h->cx, MT_INT8, DIMS(2, -1), NULL, &x), BAD, "dimension 2");
  assert_refused(h, mt_tensor_new(h->cx, MT_INT64, DIMS(INT64_MAX / 2), NULL, &x), BAD, "too large");
  assert_refused(h, mt_tensor_new(h->cx, MT_INT8, DIMS(INT64_MAX - 1), NULL, &x), MT_ERROR_MEMORY, "not enough");
  assert_refused(h, mt_tensor_new(h->cx, MT_INT8, DIMS(1), NULL, NULL), BAD, "result is NULL");
}

HOST_TEST(calls_ops_with_each_kind_of_argument) {
  mt_tensor *x = new_doubles(h, DIMS(2, 2), (double[]){4, 7, 2, 6}), *r[3];
  mt_argument a = mt_argument_tensor(x);
  assert_ok(h, mt_invoke(h->cx, "linalg.inv", ARGS(a, mt_argument_named("check", mt_argument_bool(false))), 1, r));
  EXPECT(h, r[0], 0.6, -0.7, -0.2, 0.4);
  assert_ok(h, mt_invoke(h->cx, "sum", ARGS(a, mt_argument_named("axis", mt_argument_integer(1))), 2, r));
  EXPECT(h, r[0], 6, 13);
  assert_null(r[1]);
  assert_ok(h, mt_invoke(h->cx, "permute_dims", ARGS(a, mt_argument_integers(DIMS(2, 1))), 1, r));
  EXPECT(h, r[0], 4, 2, 7, 6);
  assert_ok(h, mt_invoke(h->cx, "concat", ARGS(mt_argument_tensors(2, (mt_tensor *[]){x, x}), (mt_argument){0}), 1, r));
  EXPECT(h, r[0], 4, 7, 2, 6, 4, 7, 2, 6);
  assert_ok(h, mt_invoke(h->cx, "unstack", ARGS(a), 3, r));
  EXPECT(h, r[0], 4, 7);
  EXPECT(h, r[1], 2, 6);
  assert_null(r[2]);
  assert_ok(h, mt_invoke(h->cx, "add_", ARGS(a, mt_argument_real(0.5)), 0, NULL));
  assert_ok(h, mt_invoke(h->cx, "multiply", ARGS(a, mt_argument_integer(2), mt_argument_named("out", a)), 0, NULL));
  EXPECT(h, x, 9, 15, 5, 13);

  mt_argument dtype = mt_argument_named("dtype", mt_argument_string("int8")),
              meta = mt_argument_named("device", mt_argument_string("meta"));
  assert_ok(h, mt_invoke(h->cx, "eye", ARGS(mt_argument_integer(3), dtype, meta), 1, r));
  assert_int_equal(mt_tensor_dtype(r[0]), MT_INT8);
  assert_string_equal(mt_tensor_device(r[0]), "meta");
  assert_null(mt_tensor_data(r[0]));
  assert_refused(h, mt_tensor_read(r[0], (char[9]){0}, 9), BAD, "meta");
  mt_tensor_release(r[0]);

  assert_ok(h,
            mt_invoke(h->cx, "eye",
                      ARGS(mt_argument_integer(1), mt_argument_named("requires_grad", mt_argument_bool(true))), 1, r));
  set_global(h, "leaf", r[0]);
  assert_runs(h, "assert(leaf.requires_grad)");
  mt_tensor_release(r[0]);
}

HOST_TEST(refuses_bad_calls) {
  host other = {0};
  open_context(&other, (mt_config){0});
  mt_tensor *x = new_doubles(h, DIMS(2, 2), NULL), *foreign = new_doubles(&other, DIMS(2, 2), NULL), *r = x;
  mt_argument a = mt_argument_tensor(x), f = mt_argument_tensor(foreign), one = mt_argument_integer(1);
  assert_refused(h, mt_invoke(h->cx, NULL, ARGS(a), 1, &r), BAD, "NULL");
  assert_null(r);
  assert_refused(h, mt_invoke(h->cx, "det", 1, NULL, 1, &r), BAD, "NULL");
  assert_refused(h, mt_invoke(h->cx, "det", ARGS(a), 1, NULL), BAD, "NULL");
  assert_refused(h, mt_invoke(h->cx, "det", -1, &a, 1, &r), BAD, "negative");
  assert_refused(h, mt_invoke(h->cx, "inverse", ARGS(a), 1, &r), MT_ERROR_DATA, "singular");
  const struct {
    const char *op;
    int count;
    const mt_argument *arguments;
    const char *text;
  } cases[] = {{"dett", ARGS(a), "dett: there is no such op"},
               {"", ARGS(a), "no such op"},
               {"det_", ARGS(a), "no such op"},
               {"check_indices", ARGS(a), "no such op"},
               {"det", 0, NULL, "x"},
               {"det", ARGS(a, a), "at most 1"},
               {"det", ARGS(mt_argument_tensor(NULL)), "x is NULL"},
               {"det", ARGS(mt_argument_string("a")), "x must be"},
               {"det", ARGS(mt_argument_of((mt_argument_kind)8, 0, NULL, 0)), "no known kind"},
               {"det", ARGS(a, mt_argument_named("x", a)), "twice"},
               {"det", ARGS(a, mt_argument_named("axis", one)), "no option \"axis\""},
               {"det", ARGS(a, mt_argument_named("out", one)), "out must be a tensor"},
               {"det", ARGS(f), "another context"},
               {"abs", ARGS(a, mt_argument_named("out", f)), "another context"},
               {"add_", ARGS(one, a), "must be a tensor"},
               {"eye", ARGS(mt_argument_integer(INT64_MIN + 5)), "out of range"},
               {"eye", ARGS(one, mt_argument_named("dtype", mt_argument_string("float65"))), "float65"},
               {"eye", ARGS(one, mt_argument_named("requires_grad", mt_argument_string("no"))), "bool"},
               {"reshape", ARGS(a, mt_argument_integers(1, NULL)), "list"},
               {"concat", ARGS(mt_argument_tensors(2, (mt_tensor *[]){x, NULL})), "list"},
               {"concat", ARGS(mt_argument_tensors(2, (mt_tensor *[]){x, foreign})), "another context"}};
  for (int i = 0; i < COUNT(cases); i++) {
    r = x;
    assert_refused(h, mt_invoke(h->cx, cases[i].op, cases[i].count, cases[i].arguments, 1, &r), BAD, cases[i].text);
    assert_null(r);
  }
  assert_refused(h, mt_load_plugin(h->cx, NULL), BAD, "NULL");
  assert_refused(h, mt_load_plugin(h->cx, "no such plug-in.so"), MT_ERROR_FILE, "no such file");
  assert_refused(h, mt_register_device(h->cx, NULL), BAD, "NULL");
  mt_tensor_release(x);
  mt_tensor_release(foreign);
  close_host(&other);
}

static int one_device(char *message) { return message != NULL; }
static mt_status open_device(int ordinal, void **device, char *message) {
  *device = message;
  return ordinal == 0 ? MT_OK : MT_ERROR_DEVICE;
}
static const mt_kernel *no_kernel(void *device, const char *op) {
  (void)device;
  (void)op;
  return NULL;
}
static void count_warning(void *user, const char *message) {
  ((host *)user)->warnings += strstr(message, "det") != NULL;
}

static void hears_the_warnings_of_its_own_device(void **state) {
  (void)state;
  static const mt_device_interface device = {.size = sizeof device,
                                             .version = MT_PLUGIN_VERSION,
                                             .name = "bare",
                                             .count = one_device,
                                             .open = open_device,
                                             .find_kernel = no_kernel};
  host h = {0};
  open_context(&h, (mt_config){.warn = count_warning, .flags = MT_CONFIG_NO_PLUGINS});
  assert_ok(&h, mt_register_device(h.cx, &device));
  mt_tensor *x = NULL, *y = NULL;
  assert_ok(&h,
            mt_invoke(h.cx, "eye",
                      ARGS(mt_argument_integer(2), mt_argument_named("device", mt_argument_string("bare"))), 1, &x));
  assert_ok(&h, mt_invoke(h.cx, "det", ARGS(mt_argument_tensor(x)), 1, &y));
  assert_string_equal(mt_tensor_device(y), "bare");
  assert_int_equal(h.warnings, 1);
  EXPECT(&h, y, 1);
  mt_tensor_release(x);
  close_host(&h);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(checks_a_configuration), cmocka_unit_test(makes_and_reads_tensors),
      cmocka_unit_test(refuses_bad_tensors),    cmocka_unit_test(calls_ops_with_each_kind_of_argument),
      cmocka_unit_test(refuses_bad_calls),      cmocka_unit_test(hears_the_warnings_of_its_own_device)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
