/* The six operations in a host that has no Lua. */
#include <moontensor/moontensor.h>
#include <stdio.h>

static mt_context *context;
static int faults;

static mt_argument matrix(const double elements[4]) {
  mt_tensor *x = NULL;
  faults += mt_tensor_new(context, MT_FLOAT64, 2, (int64_t[]){2, 2}, elements, &x) != MT_OK;
  return mt_argument_tensor(x);
}

static mt_argument call(const char *op, mt_argument argument) {
  mt_tensor *result = NULL;
  faults += mt_invoke(context, op, 1, &argument, 1, &result) != MT_OK;
  return mt_argument_tensor(result);
}

static bool are_close(mt_argument a, mt_argument b) {
  mt_tensor *result = NULL;
  bool answer = false;
  faults += mt_invoke(context, "allclose", 2, (mt_argument[]){a, b}, 1, &result) != MT_OK;
  faults += mt_tensor_read(result, &answer, sizeof answer) != MT_OK;
  return answer;
}

int main(void) {
  context = mt_context_new(NULL, NULL);
  if (context == NULL) return 1;
  mt_argument a = matrix((double[]){4, 7, 2, 6});
  faults += !are_close(call("inverse", a), matrix((double[]){0.6, -0.7, -0.2, 0.4}));
  faults += are_close(call("inverse", a), a);
  faults += !are_close(call("det", a), mt_argument_real(10));
  faults += !are_close(call("eye", mt_argument_integer(2)), matrix((double[]){1, 0, 0, 1}));
  faults += !are_close(call("trunc", matrix((double[]){4.5, 7.9, 2.1, 6})), a);
  faults += !are_close(call("increment", call("det", a)), mt_argument_real(11));
  puts(faults == 0 ? "six operations" : mt_error_message(context));
  return faults != 0;
}
