/* States on many threads. scripts/check-threads runs this under ThreadSanitizer. */
#include "support.h"

#include <pthread.h>

enum { THREADS = 6, ROUNDS = 4, STACK_BYTES = 256 << 10 };

static const char work[] = "local mt = require 'moontensor'\n"
                           "local a = mt.randn { 6000, 3, 3 } + 9 * mt.eye(3)\n"
                           "assert(a:inverse():matmul(a):isclose(mt.eye(3)):all())\n"
                           "assert(mt.ones { 300000 }:sum():item() == 300000 and not pcall(mt.inverse, { { 0 } }))\n"
                           "kept = mt.eye(2, { requires_grad = true })\n"
                           "mt.program(mt.det, mt.placeholder { 'n', 'n' })(kept):backward()\n"
                           "assert(kept.grad == mt.eye(2) and tostring(kept) and mt.devices())";
static const char large[] = "local mt = require 'moontensor'\n"
                            "local a, v = mt.randn { n, n } + n * mt.eye(n), mt.randn { n }\n"
                            "assert(a:inverse():matmul(a:matmul(v)):allclose(v))";

static struct {
  pthread_mutex_t lock;
  lua_State *parked;
  int faults;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void run(lua_State *L, const char *script) {
  if (!luaL_dostring(L, script)) return;
  pthread_mutex_lock(&shared.lock);
  print_error("%s\n", lua_tostring(L, -1));
  shared.faults++;
  pthread_mutex_unlock(&shared.lock);
}

static lua_State *new_state(int threads, int n) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  mt_context *cx = mt_context_new(&(mt_config){.size = sizeof(mt_config), .thread_count = threads}, NULL);
  mt_lua_open(L, cx, 0);
  mt_context_release(cx);
  lua_pushinteger(L, n);
  lua_setglobal(L, "n");
  return L;
}

/* Each state is left for whichever thread comes next, which uses it again and closes it. */
static void *open_and_swap(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    lua_State *L = new_state(1 + round % 3, 150);
    run(L, work);
    if (round == 1) run(L, large);
    pthread_mutex_lock(&shared.lock);
    lua_State *other = shared.parked;
    shared.parked = L;
    pthread_mutex_unlock(&shared.lock);
    if (other == NULL) continue;
    if (round % 2 == 0) run(other, work);
    lua_close(other);
  }
  return unused;
}

static void states_open_and_close_in_any_order(void **state) {
  (void)state;
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, open_and_swap, NULL), 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  lua_close(shared.parked);
  assert_int_equal(shared.faults, 0);
}

static void *interrupt(void *cx) {
  mt_interrupt(cx, true);
  return NULL;
}

static int start_interrupter(lua_State *L) {
  return pthread_create(lua_touserdata(L, 1), NULL, interrupt, mt_lua_context(L));
}

static void another_thread_interrupts(void **state) {
  (void)state;
  pthread_t thread;
  lua_State *L = new_state(2, 0);
  lua_register(L, "start", start_interrupter);
  lua_pushlightuserdata(L, &thread);
  lua_setglobal(L, "thread");
  run(L, "local x = require('moontensor').ones { 300000 }\n"
         "local _, message = pcall(function() start(thread); while true do x:sum() end end)\n"
         "assert(message:find 'interrupted' and x:sum():item() == 300000, message)");
  pthread_join(thread, NULL);
  lua_close(L);
  assert_int_equal(shared.faults, 0);
}

static void *invert_a_large_matrix(void *unused) {
  lua_State *L = new_state(4, 1000);
  run(L, work);
  run(L, large);
  lua_close(L);
  return unused;
}

static void a_small_stack_is_enough(void **state) {
  (void)state;
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  assert_int_equal(pthread_attr_setstacksize(&attributes, STACK_BYTES), 0);
  assert_int_equal(pthread_create(&thread, &attributes, invert_a_large_matrix, NULL), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  assert_int_equal(shared.faults, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(states_open_and_close_in_any_order),
                                     cmocka_unit_test(another_thread_interrupts),
                                     cmocka_unit_test(a_small_stack_is_enough)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
