/* The tape when memory runs out: each allocation of a small computation fails in turn. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail

#include "composite/compose.h"
#include "grad/backward.h"

typedef struct failing_memory {
  int64_t allocations_left; /* before the one that fails */
  int64_t live;
} failing_memory;

static void *allocate(void *user, size_t bytes, size_t alignment) {
  failing_memory *memory = user;
  if (memory->allocations_left-- == 0) return NULL;
  memory->live++;
  return default_host_memory.allocate(NULL, bytes, alignment);
}

static void release(void *user, void *pointer, size_t bytes) {
  ((failing_memory *)user)->live--;
  default_host_memory.release(NULL, pointer, bytes);
}

typedef struct computation {
  mt_tensor *x, *y, *first_half, *loss, *slope;
} computation;

static mt_tensor *gradient_of(mt_context *cx, mt_tensor *output, mt_tensor *input) {
  mt_grad_request request = {.output_count = 1,
                             .input_count = 1,
                             .outputs = &output,
                             .seeds = (mt_tensor *[]){NULL},
                             .inputs = &input,
                             .create_graph = true};
  return result_at(cx, tape_gradients(cx, &request), 0);
}

/* With x = {2, 2}, y ends as {x1^2, x2^3}, and the loss is x1^3 + x2^4 + x1^2. False once there is no such step. */
static bool take_step(mt_context *cx, computation *c, int step) {
  switch (step) {
  case 0: c->x = CALL(cx, full, INTS(2), 2.0); break;
  case 1: tape_set_requires_grad(cx, c->x, true); break;
  case 2: c->y = CALL(cx, ones, INTS(2)); break;
  case 3: c->first_half = narrow(cx, c->y, 0, 0, 1); break;
  case 4: CALL_INTO(cx, c->y, multiply, c->x, c->x); break;
  case 5: {
    mt_tensor *second_half = narrow(cx, c->y, 0, 1, 1);
    CALL_INTO(cx, second_half, multiply, second_half, narrow(cx, c->x, 0, 1, 1));
    break;
  }
  case 6: c->loss = CALL(cx, add, CALL(cx, sum, CALL(cx, multiply, c->y, c->x)), CALL(cx, sum, c->first_half)); break;
  case 7: tape_backward(cx, c->loss, NULL); break;
  case 8: c->slope = gradient_of(cx, c->loss, c->x); break;
  case 9: tape_backward(cx, CALL(cx, sum, c->slope), NULL); break;
  default: return false;
  }
  return true;
}

/* A step that fails is taken again, so anything that it left half done shows in the result. */
static bool computes_despite_failure(int64_t failing_allocation) {
  failing_memory memory = {.allocations_left = INT64_MAX};
  char message[MT_MESSAGE_SIZE];
  mt_context *cx = context_new(&(mt_host_memory){allocate, release, &memory}, 0, message);
  assert_non_null(cx);
  memory.allocations_left = failing_allocation;

  computation c = {0};
  size_t scope = scope_open(cx);
  for (int step = 0; take_step(cx, &c, step); step++) {
    if (!failed(cx)) continue;
    assert_int_equal(cx->status, MT_ERROR_MEMORY);
    clear_error(cx);
    take_step(cx, &c, step);
    assert_int_equal(cx->status, MT_OK);
  }
  /* The first derivatives are 16 and 32, and the second 14 and 48. */
  const double *grad = tensor_data(tape_grad(c.x));
  assert_true(grad[0] == 16 + 14 && grad[1] == 32 + 48);
  assert_true(cx->grad_enabled);

  scope_close(cx, scope);
  context_release(cx);
  assert_int_equal(memory.live, 0);
  return memory.allocations_left < 0;
}

static void gradients_survive_each_failed_allocation(void **state) {
  (void)state;
  int64_t failures = 0;
  while (computes_despite_failure(failures)) failures++;
  assert_true(failures > 100);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(gradients_survive_each_failed_allocation)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
