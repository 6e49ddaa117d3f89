/* Loads OpenBLAS and stands between it and the host. OpenBLAS has one thread count for the whole process, retries a
 * failed mapping for ever, ignores a failed thread start, and takes megabytes of stack when it uses threads. */
#include "cpu/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#define MEBIBYTE ((size_t)1 << 20)
/* OpenBLAS keeps a pool of buffers, and each of its threads and callers holds one. It prints if there are over 128. */
#define BUFFER_BYTES (129 * MEBIBYTE)
#define MAX_CALLERS 48
#define MAX_BLAS_THREADS 64
/* Left free for its small allocations, on whose failure it exits. */
#define SPARE_BYTES (16 * MEBIBYTE)
#define LIBRARY_BYTES (64 * MEBIBYTE)
#define THREADED_STACK_BYTES (16 * MEBIBYTE)

/* The only writable global of the kernels: what is loaded belongs to the process, not to a context. Either any number
 * of callers, up to `capacity`, share the library with one thread each, or one owns it. */
static struct {
  pthread_once_t once;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool loaded, owned;
  int callers, would_be_owners;
  int capacity; /* callers that have a buffer waiting for them */
  bool capacity_is_final;
  int threads;           /* that OpenBLAS can use without starting more, the caller included */
  int host_thread_count; /* the setting to put back, since the host may use OpenBLAS too */
  blas_table table;
  int (*get_threads)(void);
  void (*set_threads)(int);
  void *(*take_buffer)(int);
  void (*return_buffer)(void *);
} library = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* `own` and `disown` are called with the lock held. */

static void own(void) {
  library.would_be_owners++;
  while (library.owned || library.callers > 0) pthread_cond_wait(&library.changed, &library.lock);
  library.would_be_owners--;
  library.owned = true;
}

static void disown(void) {
  library.owned = false;
  pthread_cond_broadcast(&library.changed);
}

/* OpenBLAS stops its threads before a fork, which is safe only while nobody is inside it. */
static void before_fork(void) {
  pthread_mutex_lock(&library.lock);
  own();
}

static void after_fork_in_parent(void) {
  disown();
  pthread_mutex_unlock(&library.lock);
}

static void after_fork_in_child(void) {
  pthread_mutex_init(&library.lock, NULL);
  pthread_cond_init(&library.changed, NULL);
  library.owned = false;
  library.callers = library.would_be_owners = 0;
}

static void prepare_for_forks(void) { (void)pthread_atfork(NULL, NULL, after_fork_in_child); }

static bool can_map(size_t bytes) {
  void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* Has OpenBLAS map `more` buffers now, while they are known to fit. Nobody else may be inside it. */
static bool add_buffers(int more, size_t other_bytes) {
  if (!can_map((size_t)more * BUFFER_BYTES + other_bytes + SPARE_BYTES)) return false;
  void *held[MAX_CALLERS + MAX_BLAS_THREADS];
  int count = library.capacity + more;
  for (int i = 0; i < count; i++) held[i] = library.take_buffer(0);
  for (int i = 0; i < count; i++) library.return_buffer(held[i]);
  return true;
}

/* As it loads, OpenBLAS starts a thread for each CPU that the loading thread may use, so that is made one. */
static void *open_without_threads(const char *name) {
#ifdef __linux__
  cpu_set_t allowed, one;
  int cpu = sched_getcpu();
  CPU_ZERO(&one);
  if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &one);
  bool narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
#endif
  void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
#ifdef __linux__
  if (narrowed) (void)sched_setaffinity(0, sizeof allowed, &allowed);
#endif
  return handle;
}

static bool find(void *const handles[2], const char *name, void *function) {
  void *address = dlsym(handles[0], name);
  if (address == NULL) address = dlsym(handles[1], name);
  memcpy(function, (const void *)&address, sizeof address);
  return address != NULL;
}

static bool open_libraries(void) {
  void *handles[2] = {open_without_threads("libopenblas.so.0"), NULL};
  if (handles[0] != NULL) handles[1] = dlopen("liblapacke.so.3", RTLD_NOW | RTLD_LOCAL);
  return handles[1] != NULL &&
#define BLAS_FUNCTION(name) find(handles, #name, (void *)&library.table.name) &&
#include "cpu/blas.def"
#undef BLAS_FUNCTION
         find(handles, "openblas_get_num_threads", (void *)&library.get_threads) &&
         find(handles, "openblas_set_num_threads", (void *)&library.set_threads) &&
         find(handles, "blas_memory_alloc", (void *)&library.take_buffer) &&
         find(handles, "blas_memory_free", (void *)&library.return_buffer);
}

static mt_status fail_to_map(const mt_launch *launch) {
  return kernel_fail(launch, MT_ERROR_MEMORY,
                     "out of memory: large matrices need %zu MiB of address space for OpenBLAS",
                     (LIBRARY_BYTES + BUFFER_BYTES + SPARE_BYTES) / MEBIBYTE);
}

static mt_status load(const mt_launch *launch) {
  if (!can_map(LIBRARY_BYTES + BUFFER_BYTES + SPARE_BYTES)) return fail_to_map(launch);
  if (!open_libraries()) {
    const char *cause = dlerror();
    return kernel_fail(launch, MT_ERROR_DEVICE, "large matrices need OpenBLAS and LAPACKE: %s", cause ? cause : "");
  }
  /* Handlers that come later run earlier, so ours runs before OpenBLAS's. */
  if (!add_buffers(1, 0) || pthread_atfork(before_fork, after_fork_in_parent, NULL) != 0) return fail_to_map(launch);
  library.capacity = library.threads = 1;
  library.loaded = true;
  return MT_OK;
}

static mt_status ensure_loaded(const mt_launch *launch) {
  pthread_once(&library.once, prepare_for_forks);
  pthread_mutex_lock(&library.lock);
  mt_status status = library.loaded ? MT_OK : load(launch);
  pthread_mutex_unlock(&library.lock);
  return status;
}

/* Where no more buffers fit, callers take turns with those that there are. */
static void add_capacity(void) {
  int seen = library.capacity;
  own();
  if (library.capacity == seen) {
    if (seen < MAX_CALLERS && add_buffers(1, 0)) library.capacity++;
    library.capacity_is_final = library.capacity == seen;
  }
  disown();
}

static void enter(void) {
  pthread_mutex_lock(&library.lock);
  for (;;) {
    bool open = !library.owned && library.would_be_owners == 0;
    if (open && library.callers < library.capacity) break;
    if (open && !library.capacity_is_final) {
      add_capacity();
    } else {
      pthread_cond_wait(&library.changed, &library.lock);
    }
  }
  if (library.callers++ == 0) {
    library.host_thread_count = library.get_threads();
    if (library.host_thread_count != 1) library.set_threads(1);
  }
  pthread_mutex_unlock(&library.lock);
}

static void leave(void) {
  pthread_mutex_lock(&library.lock);
  if (--library.callers == 0 && library.host_thread_count != 1) library.set_threads(library.host_thread_count);
  pthread_cond_broadcast(&library.changed);
  pthread_mutex_unlock(&library.lock);
}

typedef struct blas_job {
  blas_task *task;
  void *argument;
  int64_t count;
  int threads;
} blas_job;

static void run_range(void *argument, int64_t begin, int64_t end, int worker) {
  const blas_job *job = argument;
  enter();
  job->task(&library.table, job->argument, begin, end, worker);
  leave();
}

mt_status blas_parallel_for(const mt_launch *launch, int64_t count, int64_t grain, blas_task *task, void *argument) {
  mt_status status = ensure_loaded(launch);
  blas_job job = {.task = task, .argument = argument};
  return status == MT_OK ? kernel_parallel_for(launch, count, grain, run_range, &job) : status;
}

/* The caller holds `lock` until it has started them all, so these threads are alive together. */
static void *wait_for_lock(void *lock) {
  pthread_mutex_lock(lock);
  pthread_mutex_unlock(lock);
  return NULL;
}

static int threads_that_can_start(int wanted) {
  pthread_t threads[MAX_BLAS_THREADS];
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  int started = 0;
  pthread_mutex_lock(&lock);
  while (started < wanted && pthread_create(&threads[started], NULL, wait_for_lock, &lock) == 0) started++;
  pthread_mutex_unlock(&lock);
  for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
  return started;
}

static size_t default_stack_bytes(void) {
  pthread_attr_t attributes;
  size_t bytes = THREADED_STACK_BYTES;
  if (pthread_attr_init(&attributes) != 0) return bytes;
  (void)pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

/* Runs with the library owned, and the lock free. */
static void *run_as_owner(void *argument) {
  const blas_job *job = argument;
  if (job->threads > library.threads) {
    int more = threads_that_can_start(job->threads - library.threads);
    while (more > 0 && !add_buffers(more, (size_t)more * default_stack_bytes())) more /= 2;
    library.threads += more;
  }
  int before = library.get_threads();
  int granted = job->threads < library.threads ? job->threads : library.threads;
  library.set_threads(can_map(SPARE_BYTES) ? granted : 1);
  job->task(&library.table, job->argument, 0, job->count, 0);
  library.set_threads(before);
  return NULL;
}

static bool run_on_large_stack(blas_job *job) {
  pthread_attr_t attributes;
  pthread_t thread;
  if (pthread_attr_init(&attributes) != 0) return false;
  bool started = pthread_attr_setstacksize(&attributes, THREADED_STACK_BYTES) == 0 &&
                 pthread_create(&thread, &attributes, run_as_owner, job) == 0;
  pthread_attr_destroy(&attributes);
  if (started) pthread_join(thread, NULL);
  return started;
}

mt_status blas_run_threaded(const mt_launch *launch, int64_t count, blas_task *task, void *argument) {
  mt_status status = ensure_loaded(launch);
  if (status != MT_OK) return status;
  int threads = launch->services->may_start_threads(launch) ? kernel_threads(launch) : 1;
  blas_job job = {task, argument, count, threads < MAX_BLAS_THREADS ? threads : MAX_BLAS_THREADS};
  bool done = false;
  if (threads > 1) {
    pthread_mutex_lock(&library.lock);
    own();
    pthread_mutex_unlock(&library.lock);
    done = run_on_large_stack(&job);
    pthread_mutex_lock(&library.lock);
    disown();
    pthread_mutex_unlock(&library.lock);
  }
  if (!done) run_range(&job, 0, count, 0);
  return MT_OK;
}
