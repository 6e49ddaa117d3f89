#include "common.h"

#include <process.h>

_Static_assert(sizeof(system_lock) == sizeof(SRWLOCK) && sizeof(system_condition) == sizeof(CONDITION_VARIABLE) &&
                   sizeof(system_once) == sizeof(INIT_ONCE),
               "system.h must have room for each of these");

void system_lock_create(system_lock *lock) { InitializeSRWLock((SRWLOCK *)lock); }
void system_lock_destroy(system_lock *lock) { (void)lock; }
void system_lock_acquire(system_lock *lock) { AcquireSRWLockExclusive((SRWLOCK *)lock); }
void system_lock_release(system_lock *lock) { ReleaseSRWLockExclusive((SRWLOCK *)lock); }

void system_condition_create(system_condition *condition) {
  InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void system_condition_destroy(system_condition *condition) { (void)condition; }

void system_condition_wait(system_condition *condition, system_lock *lock) {
  SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock, INFINITE, 0);
}

void system_condition_wake_all(system_condition *condition) {
  WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void system_call_once(system_once *once, void (*function)(void)) {
  BOOL is_first = FALSE;
  if (!InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) || !is_first) return;
  function();
  InitOnceComplete((INIT_ONCE *)once, 0, NULL);
}

static unsigned __stdcall run_thread(void *argument) {
  const system_thread *thread = argument;
  thread->run(thread->argument);
  return 0;
}

bool system_thread_start(system_thread *thread, size_t stack_bytes, void *(*run)(void *), void *argument) {
  *thread = (system_thread){.run = run, .argument = argument};
  thread->handle =
      (HANDLE)_beginthreadex(NULL, (unsigned)stack_bytes, run_thread, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  return thread->handle != NULL;
}

void system_thread_join(system_thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  CloseHandle(thread->handle);
}

void system_thread_yield(void) { SwitchToThread(); }

size_t system_default_stack_bytes(void) { return 0; }

bool system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  (void)before, (void)in_parent, (void)in_child;
  return true;
}

/* A process's mask covers one group of at most 64 processors, and is 0 if the process has threads in several. */
int system_processor_count(void) {
  DWORD_PTR allowed = 0, present = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) && allowed != 0)
    return __builtin_popcountll(allowed);
  DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return count > 0 ? (int)count : 1;
}

/* Libraries here count the machine's processors, whatever the thread's affinity is, so nothing would come of changing
 * it. */
int system_affinity_save(system_affinity *saved) {
  (void)saved;
  return 0;
}

void system_affinity_restore(const system_affinity *saved) { (void)saved; }
bool system_affinity_narrow(void) { return false; }
int system_current_processor(void) { return -1; }
void system_leave_processor(int processor, int least) { (void)processor, (void)least; }
