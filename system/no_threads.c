/* The threads of system.h, in a build that starts none. A host may still call us from several of its own, so locks
 * exclude each other, by spinning. */
#include "system.h"

#include <stdatomic.h>

enum { NOT_CALLED, RUNNING, RETURNED };

void system_lock_create(system_lock *lock) { atomic_init(lock, false); }
void system_lock_destroy(system_lock *lock) { (void)lock; }

void system_lock_acquire(system_lock *lock) {
  while (atomic_exchange(lock, true)) continue;
}

void system_lock_release(system_lock *lock) { atomic_store(lock, false); }

void system_condition_create(system_condition *condition) { *condition = SYSTEM_CONDITION_INITIALIZER; }
void system_condition_destroy(system_condition *condition) { (void)condition; }

void system_condition_wait(system_condition *condition, system_lock *lock) {
  (void)condition;
  system_lock_release(lock);
  system_lock_acquire(lock);
}

void system_condition_wake_all(system_condition *condition) { (void)condition; }

void system_call_once(system_once *once, void (*function)(void)) {
  int expected = NOT_CALLED;
  if (atomic_compare_exchange_strong(once, &expected, RUNNING)) {
    function();
    atomic_store(once, RETURNED);
  }
  while (atomic_load(once) != RETURNED) continue;
}

bool system_thread_start(system_thread *thread, size_t stack_bytes, void *(*run)(void *), void *argument) {
  (void)thread, (void)stack_bytes, (void)run, (void)argument;
  return false;
}

void system_thread_join(system_thread *thread) { (void)thread; }
void system_thread_yield(void) {}
size_t system_default_stack_bytes(void) { return 0; }

bool system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  (void)before, (void)in_parent, (void)in_child;
  return true;
}

int system_processor_count(void) { return 1; }

int system_affinity_save(system_affinity *saved) {
  (void)saved;
  return 0;
}

void system_affinity_restore(const system_affinity *saved) { (void)saved; }
bool system_affinity_narrow(void) { return false; }
int system_current_processor(void) { return -1; }
void system_leave_processor(int processor, int least) { (void)processor, (void)least; }
