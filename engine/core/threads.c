#include "core/threads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/memory.h"

#define WORKER_STACK_BYTES ((size_t)1 << 20)
/* A worker waits this long for more work before it sleeps: waking it costs about as much. */
#define SPIN_NANOSECONDS 50000
/* In a pool's `members`, beside the count of workers in the job. */
#define JOB_OPEN (1 << 30)

typedef struct job {
  mt_range_fn *fn;
  void *argument;
  int64_t count, grain;
  const atomic_bool *interrupted;
  _Alignas(64) _Atomic int64_t next;
} job;

typedef struct worker {
  struct mt_pool *pool;
  pthread_t thread;
  int index;
} worker;

/* The caller works too, and waits only for workers that joined, so a slow or missing thread never holds it up. */
struct mt_pool {
  pid_t process; /* a child of fork has the structure but not the threads */
  pthread_mutex_t lock;
  pthread_cond_t wake;
  atomic_uint generation;
  atomic_int members, sleepers;
  atomic_bool stopping;
  job *job;
  int worker_count;
  size_t bytes;
  worker workers[];
};

static void work(void *argument, int index) {
  job *j = argument;
  while (!atomic_load_explicit(j->interrupted, memory_order_relaxed)) {
    int64_t begin = atomic_fetch_add_explicit(&j->next, j->grain, memory_order_relaxed);
    if (begin >= j->count) return;
    j->fn(j->argument, begin, j->count - begin > j->grain ? begin + j->grain : j->count, index);
  }
}

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void await_generation_after(struct mt_pool *pool, unsigned seen) {
  for (int64_t deadline = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < deadline; relax()) {
    if (atomic_load(&pool->generation) != seen) return;
  }
  pthread_mutex_lock(&pool->lock);
  atomic_fetch_add(&pool->sleepers, 1);
  while (atomic_load(&pool->generation) == seen) pthread_cond_wait(&pool->wake, &pool->lock);
  atomic_fetch_sub(&pool->sleepers, 1);
  pthread_mutex_unlock(&pool->lock);
}

static bool join_job(struct mt_pool *pool) {
  int members = atomic_load(&pool->members);
  while (members & JOB_OPEN) {
    if (atomic_compare_exchange_weak(&pool->members, &members, members + 1)) return true;
  }
  return false;
}

static void *worker_main(void *argument) {
  const worker *self = argument;
  struct mt_pool *pool = self->pool;
  for (;;) {
    unsigned seen = atomic_load(&pool->generation);
    if (atomic_load(&pool->stopping)) return NULL;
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
  pthread_mutex_lock(&pool->lock);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->lock);
}

/* Starts as many workers as the system allows. They block all signals, which belong to the host's threads. */
static void start_workers(struct mt_pool *pool, int wanted) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return;
  pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  for (; pool->worker_count < wanted; pool->worker_count++) {
    worker *w = &pool->workers[pool->worker_count];
    *w = (worker){.pool = pool, .index = pool->worker_count + 1};
    if (pthread_create(&w->thread, &attributes, worker_main, w) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
}

void pool_stop(mt_context *cx) {
  struct mt_pool *pool = cx->pool;
  if (pool == NULL) return;
  if (pool->process == getpid()) {
    atomic_store(&pool->stopping, true);
    announce(pool);
    for (int i = 0; i < pool->worker_count; i++) pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
  }
  host_release(cx, pool, pool->bytes);
  cx->pool = NULL;
}

static struct mt_pool *running_pool(mt_context *cx) {
  pid_t process = getpid();
  if (cx->pool != NULL && cx->pool->process == process) return cx->pool;
  pool_stop(cx);
  size_t bytes = sizeof(struct mt_pool) + (size_t)cx->thread_count * sizeof(worker);
  struct mt_pool *pool = host_allocate_zeroed(cx, bytes);
  if (pool == NULL) return NULL;
  pool->process = process;
  pool->bytes = bytes;
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->wake, NULL);
  start_workers(pool, cx->thread_count - 1);
  cx->pool = pool;
  return pool;
}

static void work_in_pool(struct mt_pool *pool, job *j) {
  pool->job = j;
  atomic_store(&pool->members, JOB_OPEN);
  announce(pool);
  work(j, 0);
  atomic_fetch_and(&pool->members, ~JOB_OPEN);
  for (int64_t spins = 0; atomic_load(&pool->members) != 0; spins++) {
    if (spins < 2000) {
      relax();
    } else {
      sched_yield();
    }
  }
}

mt_status parallel_for(mt_context *cx, int64_t count, int64_t grain, mt_range_fn *fn, void *argument) {
  if (count <= 0) return cx->status;
  if (grain < 1) grain = 1;
  if (grain > count) grain = count;
  job j = {.fn = fn, .argument = argument, .count = count, .grain = grain, .interrupted = &cx->interrupted};
  int64_t ranges = (count - 1) / grain + 1;
  if (ranges == 1 || cx->thread_count == 1) {
    work(&j, 0);
  } else if (cx->host_threads.run != NULL) {
    cx->host_threads.run(cx->host_threads.user, ranges < cx->thread_count ? (int)ranges : cx->thread_count, work, &j);
  } else if (running_pool(cx) != NULL) {
    work_in_pool(cx->pool, &j);
  }
  /* An interrupt that the host withdrew too late has still left work undone. */
  if (poll_interrupt(cx) == MT_OK && atomic_load_explicit(&j.next, memory_order_relaxed) < count) {
    fail_with(cx, MT_ERROR_INTERRUPTED, "interrupted");
  }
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

/* A container's share of the processors, rounded up; 0 if it has no limit. */
static long container_cpus(void) {
  int file = open("/sys/fs/cgroup/cpu.max", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char text[64] = "";
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  char *rest = text;
  long quota = length > 0 ? strtol(text, &rest, 10) : 0;
  long period = strtol(rest, NULL, 10);
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

int default_thread_count(mt_context *cx) {
  const char *setting = getenv("MOONTENSOR_NUM_THREADS");
  if (setting != NULL && setting[0] != '\0') {
    char *rest = NULL;
    long count = strtol(setting, &rest, 10);
    if (*rest == '\0' && count >= 1 && count <= MAX_THREADS) return (int)count;
    add_warning(cx, "MOONTENSOR_NUM_THREADS is ignored: \"%.40s\" is not a number from 1 to %d", setting, MAX_THREADS);
  }
  cpu_set_t allowed;
  long count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  long share = container_cpus();
  if (share > 0 && share < count) count = share;
  if (count > MAX_THREADS) count = MAX_THREADS;
  return count < 1 ? 1 : (int)count;
}
