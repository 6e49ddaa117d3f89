#include "core/threads.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "system.h"

#define WORKER_STACK_BYTES ((size_t)1 << 20)
/* A worker waits this long for more work before it sleeps: waking it costs about as much. */
#define SPIN_NANOSECONDS 50000
/* In a pool's `members`, beside the count of workers in the job. */
#define JOB_OPEN (1 << 30)
/* Each thread looks at every share before it leaves a job, so beyond this many threads several start on the same. */
#define MAX_SHARES 32

/* Consecutive ranges, counted from the job's first. */
typedef struct share {
  _Alignas(64) _Atomic int64_t next;
  int64_t end;
} share;

typedef struct job {
  mt_range_fn *fn;
  void *argument;
  int64_t count, grain;
  const atomic_bool *interrupted;
  int share_count;
  share *shares;
} job;

typedef struct worker {
  struct mt_pool *pool;
  system_thread thread;
  int index;
} worker;

/* The caller works too, and waits only for workers that joined, so a slow or missing thread never holds it up. */
struct mt_pool {
  int64_t process; /* a child of fork has the structure but not the threads */
  system_lock lock;
  system_condition wake;
  atomic_uint generation;
  atomic_int members, sleepers;
  atomic_int callers_processor; /* when it opened the last job */
  atomic_bool stopping;
  job *job;
  int thread_count; /* that was asked for, with the caller */
  int worker_count;
  size_t bytes;
  worker workers[];
};

static void divide_into_shares(job *j, int64_t ranges) {
  int64_t each = ranges / j->share_count, left_over = ranges % j->share_count, next = 0;
  for (int i = 0; i < j->share_count; i++) {
    atomic_init(&j->shares[i].next, next);
    j->shares[i].end = next += each + (i < left_over);
  }
}

static bool has_ranges_left(const share *s) { return atomic_load_explicit(&s->next, memory_order_relaxed) < s->end; }

/* A thread does its own share first, and then helps with the others. So from one op to the next it gets much the same
 * part of a tensor, which its caches may still hold, and it reads memory in one long run. */
static void work(void *argument, int index) {
  const job *j = argument;
  for (int turn = 0; turn < j->share_count; turn++) {
    share *s = &j->shares[(index + turn) % j->share_count];
    while (has_ranges_left(s) && !atomic_load_explicit(j->interrupted, memory_order_relaxed)) {
      int64_t range = atomic_fetch_add_explicit(&s->next, 1, memory_order_relaxed);
      if (range >= s->end) break;
      int64_t begin = range * j->grain;
      j->fn(j->argument, begin, j->count - begin > j->grain ? begin + j->grain : j->count, index);
    }
  }
}

static bool is_finished(const job *j) {
  for (int i = 0; i < j->share_count; i++) {
    if (has_ranges_left(&j->shares[i])) return false;
  }
  return true;
}

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static void await_generation_after(struct mt_pool *pool, unsigned seen) {
  for (int64_t deadline = system_nanoseconds() + SPIN_NANOSECONDS; system_nanoseconds() < deadline; relax()) {
    if (atomic_load(&pool->generation) != seen) return;
  }
  system_lock_acquire(&pool->lock);
  atomic_fetch_add(&pool->sleepers, 1);
  while (atomic_load(&pool->generation) == seen) system_condition_wait(&pool->wake, &pool->lock);
  atomic_fetch_sub(&pool->sleepers, 1);
  system_lock_release(&pool->lock);
}

static bool join_job(struct mt_pool *pool) {
  int members = atomic_load(&pool->members);
  while (members & JOB_OPEN) {
    if (atomic_compare_exchange_weak(&pool->members, &members, members + 1)) return true;
  }
  return false;
}

/* Linux may wake a worker on the caller's processor although another is idle. The two then take turns, and since the
 * worker sleeps between jobs, nothing ever moves it. So it moves itself, unless there are too few processors for all.
 */
static void avoid_caller(const struct mt_pool *pool) {
  int processor = atomic_load_explicit(&pool->callers_processor, memory_order_relaxed);
  if (processor >= 0 && processor == system_current_processor()) system_leave_processor(processor, pool->thread_count);
}

static void *worker_main(void *argument) {
  const worker *self = argument;
  struct mt_pool *pool = self->pool;
  for (;;) {
    unsigned seen = atomic_load(&pool->generation);
    if (atomic_load(&pool->stopping)) return NULL;
    avoid_caller(pool);
    if (join_job(pool)) {
      work(pool->job, self->index);
      atomic_fetch_sub(&pool->members, 1);
    }
    await_generation_after(pool, seen);
  }
}

static void announce(struct mt_pool *pool) {
  atomic_fetch_add(&pool->generation, 1);
  if (atomic_load(&pool->sleepers) == 0) return;
  system_lock_acquire(&pool->lock);
  system_condition_wake_all(&pool->wake);
  system_lock_release(&pool->lock);
}

/* Starts as many workers as the system allows. */
static void start_workers(struct mt_pool *pool, int wanted) {
  for (; pool->worker_count < wanted; pool->worker_count++) {
    worker *w = &pool->workers[pool->worker_count];
    *w = (worker){.pool = pool, .index = pool->worker_count + 1};
    if (!system_thread_start(&w->thread, WORKER_STACK_BYTES, worker_main, w)) break;
  }
}

void pool_stop(mt_context *cx) {
  struct mt_pool *pool = cx->pool;
  if (pool == NULL) return;
  if (pool->process == system_process_id()) {
    atomic_store(&pool->stopping, true);
    announce(pool);
    for (int i = 0; i < pool->worker_count; i++) system_thread_join(&pool->workers[i].thread);
    system_condition_destroy(&pool->wake);
    system_lock_destroy(&pool->lock);
  }
  host_release(cx, pool, pool->bytes);
  cx->pool = NULL;
}

static struct mt_pool *running_pool(mt_context *cx) {
  int64_t process = system_process_id();
  if (cx->pool != NULL && cx->pool->process == process) return cx->pool;
  pool_stop(cx);
  size_t bytes = sizeof(struct mt_pool) + (size_t)cx->thread_count * sizeof(worker);
  struct mt_pool *pool = host_allocate_zeroed(cx, bytes);
  if (pool == NULL) return NULL;
  pool->process = process;
  pool->bytes = bytes;
  pool->thread_count = cx->thread_count;
  atomic_init(&pool->callers_processor, system_current_processor());
  system_lock_create(&pool->lock);
  system_condition_create(&pool->wake);
  start_workers(pool, cx->thread_count - 1);
  cx->pool = pool;
  return pool;
}

static void work_in_pool(struct mt_pool *pool, job *j) {
  pool->job = j;
  atomic_store_explicit(&pool->callers_processor, system_current_processor(), memory_order_relaxed);
  atomic_store(&pool->members, JOB_OPEN);
  announce(pool);
  work(j, 0);
  atomic_fetch_and(&pool->members, ~JOB_OPEN);
  for (int64_t spins = 0; atomic_load(&pool->members) != 0; spins++) {
    if (spins < 2000) {
      relax();
    } else {
      system_thread_yield();
    }
  }
}

mt_status parallel_for(mt_context *cx, int64_t count, int64_t grain, mt_range_fn *fn, void *argument) {
  if (count <= 0) return cx->status;
  if (grain < 1) grain = 1;
  if (grain > count) grain = count;
  int64_t ranges = (count - 1) / grain + 1;
  int threads = ranges < cx->thread_count ? (int)ranges : cx->thread_count;
  share shares[MAX_SHARES];
  job j = {fn, argument, count, grain, &cx->interrupted, threads < MAX_SHARES ? threads : MAX_SHARES, shares};
  divide_into_shares(&j, ranges);
  if (threads == 1) {
    work(&j, 0);
  } else if (cx->host_threads.run != NULL) {
    cx->host_threads.run(cx->host_threads.user, threads, work, &j);
  } else if (running_pool(cx) != NULL) {
    work_in_pool(cx->pool, &j);
  }
  /* An interrupt that the host withdrew too late has still left work undone. */
  if (poll_interrupt(cx) == MT_OK && !is_finished(&j)) fail_with(cx, MT_ERROR_INTERRUPTED, "interrupted");
  return cx->status;
}

mt_status set_thread_count(mt_context *cx, int64_t count) {
  if (count < 1 || count > cx->thread_limit) {
    return fail(cx, "the number of threads must be from 1 to %d, not %" PRId64, cx->thread_limit, count);
  }
  if (count != cx->thread_count) pool_stop(cx);
  cx->thread_count = (int)count;
  return MT_OK;
}

int default_thread_count(mt_context *cx) {
  const char *setting = getenv("MOONTENSOR_NUM_THREADS");
  if (setting != NULL && setting[0] != '\0') {
    char *rest = NULL;
    long count = strtol(setting, &rest, 10);
    if (*rest == '\0' && count >= 1 && count <= MAX_THREADS) return (int)count;
    add_warning(cx, "MOONTENSOR_NUM_THREADS is ignored: \"%.40s\" is not a number from 1 to %d", setting, MAX_THREADS);
  }
  int count = system_processor_count();
  return count < MAX_THREADS ? count : MAX_THREADS;
}
