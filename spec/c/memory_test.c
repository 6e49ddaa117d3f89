/* Small pieces of memory that are kept for reuse stay out of the accounts, and never get around a cap. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "api/api.h"
#include "core/memory.h"

#undef fail
#include <cmocka.h>

enum { PIECES = 200, PIECE_BYTES = 1000 };

static int open_context(void **state) {
  char message[MT_MESSAGE_SIZE];
  *state = context_new(NULL, 0, message);
  return *state == NULL;
}

static int close_context(void **state) {
  context_release(*state);
  return 0;
}

static size_t spare_bytes(const mt_context *cx) { return cx->spares != NULL ? cx->spares->bytes : 0; }

static void use_and_free_blocks(mt_context *cx, size_t bytes) {
  mt_block blocks[PIECES];
  for (int i = 0; i < PIECES; i++) {
    blocks[i] = block_allocate(cx, cx->cpu, bytes);
    assert_non_null(blocks[i].data);
    assert_int_equal((uintptr_t)blocks[i].data % BLOCK_ALIGNMENT, 0);
    memset(blocks[i].data, i, bytes);
  }
  for (int i = 0; i < PIECES; i++) {
    const unsigned char *data = (const unsigned char *)blocks[i].data;
    assert_true(data[0] == i && data[bytes - 1] == i);
  }
  for (int i = 0; i < PIECES; i++) block_release(cx, cx->cpu, blocks[i]);
}

/* Each size is the largest or the smallest that its list serves. */
static void reuse_is_exact_and_bounded(void **state) {
  mt_context *cx = *state;
  const size_t sizes[] = {1, 64, 961, 1024, SMALLEST_CACHED - 63, SMALLEST_CACHED - 1}, used = cx->cpu->heap.used;
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    use_and_free_blocks(cx, sizes[i]);
    assert_int_equal(cx->cpu->heap.used, used);
    assert_true(cx->cpu->heap.peak >= used + PIECES * sizes[i]);
    assert_true(spare_bytes(cx) <= 1 << 20);
  }
  use_and_free_blocks(cx, 1);
  cache_release(cx, cx->cpu);
  assert_int_equal(spare_bytes(cx), 0);
}

static void a_later_cap_holds(void **state) {
  mt_context *cx = *state;
  use_and_free_blocks(cx, PIECE_BYTES);
  set_memory_limit(cx, cx->cpu->heap.used + PIECE_BYTES);
  /* A piece that is freed under the cap must not come back once something else has taken its room. */
  block_release(cx, cx->cpu, block_allocate(cx, cx->cpu, PIECE_BYTES));
  void *other = host_allocate(cx, 1);
  assert_non_null(other);
  assert_null(block_allocate(cx, cx->cpu, PIECE_BYTES).data);
  assert_int_equal(cx->status, MT_ERROR_MEMORY);
  clear_error(cx);
  host_release(cx, other, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(reuse_is_exact_and_bounded, open_context, close_context),
      cmocka_unit_test_setup_teardown(a_later_cap_holds, open_context, close_context),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
