/* Loads OpenBLAS and stands between it and the host. OpenBLAS has one thread count for the whole process, retries a
 * failed mapping for ever, ignores a failed thread start, and takes megabytes of stack when it uses threads.
 *
 * The host may use the same OpenBLAS, before or after we load it, so we leave its settings as they would be without us.
 * We only ever lower the thread count, for the length of a call, and do that by writing OpenBLAS's variable. Its
 * function for that would start the whole pool of threads, and in an OpenMP build would override OpenMP's setting. */
#include "cpu/blas.h"

#include <string.h>

#include "cpu/blas_library.h"
#include "system.h"

/* What openblas_get_parallel returns. */
enum { OPENBLAS_SEQUENTIAL, OPENBLAS_THREAD, OPENBLAS_OPENMP };
#define MEBIBYTE ((size_t)1 << 20)
/* OpenBLAS keeps a pool of buffers, and each of its threads and callers holds one. It prints if there are over 128. */
#define BUFFER_BYTES (129 * MEBIBYTE)
#define MAX_CALLERS 48
#define MAX_BLAS_THREADS 64
/* Left free for its small allocations, on whose failure it exits. */
#define SPARE_BYTES (16 * MEBIBYTE)
#define LIBRARY_BYTES (64 * MEBIBYTE)
#define THREADED_STACK_BYTES (16 * MEBIBYTE)

#define WARNING(cause) "OpenBLAS " cause ", so slower code takes large matrices"
#define NO_ROOM WARNING("has no room in the address space")

/* The only writable global of the kernels: what is loaded belongs to the process, not to a context. Either any number
 * of callers, up to `capacity`, share the library with one thread each, or one owns it. */
static struct {
  system_once once;
  system_lock lock;
  system_condition changed;
  atomic_bool loaded, absent; /* set under the lock, and never cleared */
  bool owned, has_warned;
  const char *_Atomic warning; /* until the engine takes it */
  int callers, would_be_owners;
  int capacity; /* callers that have a buffer waiting for them */
  bool capacity_is_final;
  int threads;           /* for which there is known to be room, the caller included */
  int host_thread_count; /* the setting to put back */
  blas_table table;
  int *thread_count; /* OpenBLAS's variable; NULL in a build without threads */
  /* An OpenMP build also obeys a count that each calling thread has for itself. In other builds these are NULL. */
  int (*omp_get_max_threads)(void);
  void (*omp_set_num_threads)(int);
  void *(*take_buffer)(int);
  void (*return_buffer)(void *);
} library = {.once = SYSTEM_ONCE_INITIALIZER, .lock = SYSTEM_LOCK_INITIALIZER, .changed = SYSTEM_CONDITION_INITIALIZER};

/* `own` and `disown` are called with the lock held. */

static void own(void) {
  library.would_be_owners++;
  while (library.owned || library.callers > 0) system_condition_wait(&library.changed, &library.lock);
  library.would_be_owners--;
  library.owned = true;
}

static void disown(void) {
  library.owned = false;
  system_condition_wake_all(&library.changed);
}

/* OpenBLAS stops its threads before a fork, which is safe only while nobody is inside it. */
static void before_fork(void) {
  system_lock_acquire(&library.lock);
  own();
}

static void after_fork_in_parent(void) {
  disown();
  system_lock_release(&library.lock);
}

static void after_fork_in_child(void) {
  system_lock_create(&library.lock);
  system_condition_create(&library.changed);
  library.owned = false;
  library.callers = library.would_be_owners = 0;
}

static void prepare_for_forks(void) { (void)system_on_fork(NULL, NULL, after_fork_in_child); }

/* Has OpenBLAS map `more` buffers now, while they are known to fit. Nobody else may be inside it. */
static bool add_buffers(int more, size_t other_bytes) {
  if (!system_can_map((size_t)more * BUFFER_BYTES + other_bytes + SPARE_BYTES)) return false;
  void *held[MAX_CALLERS + MAX_BLAS_THREADS];
  int count = library.capacity + (int)least_of(more, MAX_BLAS_THREADS);
  for (int i = 0; i < count; i++) held[i] = library.take_buffer(0);
  for (int i = 0; i < count; i++) library.return_buffer(held[i]);
  return true;
}

/* The caller holds `lock` until it has started them all, so these threads are alive together. */
static void *wait_for_lock(void *lock) {
  system_lock_acquire(lock);
  system_lock_release(lock);
  return NULL;
}

static bool threads_can_start(int wanted) {
  system_thread threads[MAX_BLAS_THREADS];
  system_lock lock = SYSTEM_LOCK_INITIALIZER;
  int started = 0;
  system_lock_acquire(&lock);
  wanted = (int)least_of(wanted, MAX_BLAS_THREADS);
  while (started < wanted && system_thread_start(&threads[started], 0, wait_for_lock, &lock)) started++;
  system_lock_release(&lock);
  for (int i = 0; i < started; i++) system_thread_join(&threads[i]);
  return started == wanted;
}

static size_t default_stack_bytes(void) {
  size_t bytes = system_default_stack_bytes();
  return bytes > 0 ? bytes : THREADED_STACK_BYTES;
}

/* What openblas_get_parallel says of the build. */
static int threading_of(blas_library *openblas) {
  int (*get_parallel)(void) = NULL;
  return blas_library_find(openblas, "openblas_get_parallel", (void *)&get_parallel) ? get_parallel()
                                                                                     : OPENBLAS_SEQUENTIAL;
}

/* Such a build may have the same names as the usual one, and would misread every size that we pass it. */
static bool has_wide_integers(blas_library *openblas) {
  char *(*get_config)(void) = NULL;
  return blas_library_find(openblas, "openblas_get_config", (void *)&get_config) &&
         strstr(get_config(), "USE64BITINT") != NULL;
}

/* As it loads, OpenBLAS takes a buffer, and may start a thread, for each CPU that the loading thread may use. */
static bool has_room_to_load(int cpus) {
  size_t bytes = LIBRARY_BYTES + SPARE_BYTES + (size_t)cpus * (BUFFER_BYTES + default_stack_bytes());
  return system_can_map(bytes) && threads_can_start(cpus - 1);
}

/* Where there is no room for all that, OpenBLAS would hang or exit, so it is shown one CPU and keeps one thread for
 * good. Returns whether that was done. */
static bool load_openblas(blas_library *openblas) {
  system_affinity allowed;
  int cpus = system_affinity_save(&allowed);
  bool narrowed = cpus > 1 && !has_room_to_load(cpus) && system_affinity_narrow();
  blas_library_open(openblas, SYSTEM_LOAD_BY_NAME);
  /* An OpenMP runtime may have bound this thread to a CPU too. */
  if (cpus > 0) system_affinity_restore(&allowed);
  return narrowed;
}

/* Ends the threads that loading has started, as OpenBLAS does before a fork. It starts them again when a call needs
 * them. */
static void stop_pool(blas_library *openblas) {
  int (*stop)(void) = NULL;
  if (blas_library_find(openblas, "blas_thread_shutdown_", (void *)&stop)) stop();
}

/* If the host has an OpenMP runtime of its own in the global scope, that is the one that OpenBLAS calls. */
static bool find_in_openmp(blas_library *openblas, const char *name, void *pointer) {
  void *address = system_global_symbol(name);
  memcpy(pointer, (const void *)&address, sizeof address);
  return address != NULL || blas_library_find(openblas, name, pointer);
}

static bool find_functions(blas_library *openblas) {
  int threading = threading_of(openblas);
  if (threading == OPENBLAS_OPENMP &&
      !(find_in_openmp(openblas, "omp_get_max_threads", (void *)&library.omp_get_max_threads) &&
        find_in_openmp(openblas, "omp_set_num_threads", (void *)&library.omp_set_num_threads))) {
    return false;
  }
  if (threading != OPENBLAS_SEQUENTIAL &&
      !blas_library_find(openblas, "blas_cpu_number", (void *)&library.thread_count)) {
    return false;
  }
  return
#define BLAS_FUNCTION(name) blas_library_find(openblas, #name, (void *)&library.table.name) &&
#include "cpu/blas.def"
#undef BLAS_FUNCTION
      blas_library_find(openblas, "blas_memory_alloc", (void *)&library.take_buffer) &&
      blas_library_find(openblas, "blas_memory_free", (void *)&library.return_buffer);
}

/* Returns NULL, or a warning of why there is no OpenBLAS that we can use. */
static const char *open_openblas(void) {
  blas_library openblas = {0};
  if (!blas_library_open(&openblas, SYSTEM_LOAD_IF_IN_PROCESS)) {
    bool narrowed = load_openblas(&openblas);
    if (openblas.handle == NULL) return WARNING("cannot be loaded");
    if (threading_of(&openblas) == OPENBLAS_THREAD) stop_pool(&openblas);
    if (threading_of(&openblas) == OPENBLAS_OPENMP && narrowed) {
      /* Its OpenMP runtime would bind every thread that calls it to the one CPU that it has seen, and then hang. */
      system_library_close(openblas.handle);
      return NO_ROOM;
    }
  }
  if (has_wide_integers(&openblas)) return WARNING("was built with 64-bit integers");
  return find_functions(&openblas) ? NULL : WARNING("lacks LAPACKE or another of its parts");
}

/* Returns NULL or a warning. A lack of address space may pass, so only a lack of the library is remembered. */
static const char *load(void) {
  if (!system_can_map(LIBRARY_BYTES + BUFFER_BYTES + SPARE_BYTES)) return NO_ROOM;
  const char *warning = open_openblas();
  if (warning != NULL) {
    library.absent = true;
    return warning;
  }
  /* Handlers that come later run earlier, so ours runs before OpenBLAS's. */
  if (!add_buffers(1, 0) || !system_on_fork(before_fork, after_fork_in_parent, NULL)) return NO_ROOM;
  library.capacity = library.threads = 1;
  library.loaded = true;
  return NULL;
}

bool blas_is_present(void) {
  if (library.loaded || library.absent) return library.loaded;

  system_call_once(&library.once, prepare_for_forks);
  system_lock_acquire(&library.lock);
  const char *warning = library.loaded || library.absent ? NULL : load();
  if (warning != NULL && !library.has_warned) {
    library.has_warned = true;
    atomic_store(&library.warning, warning);
  }
  bool loaded = library.loaded;
  system_lock_release(&library.lock);
  return loaded;
}

const char *cpu_take_warning(void) {
  if (atomic_load_explicit(&library.warning, memory_order_relaxed) == NULL) return NULL;
  return atomic_exchange(&library.warning, NULL);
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

static int thread_count(void) { return library.thread_count != NULL ? *library.thread_count : 1; }

/* It does nothing unless the count is `from`, so that one which the host has set meanwhile stands. */
static void change_thread_count(int from, int to) {
  if (from != to && thread_count() == from) *library.thread_count = to;
}

static void enter(void) {
  system_lock_acquire(&library.lock);
  for (;;) {
    bool open = !library.owned && library.would_be_owners == 0;
    if (open && library.callers < library.capacity) break;
    if (open && !library.capacity_is_final) {
      add_capacity();
    } else {
      system_condition_wait(&library.changed, &library.lock);
    }
  }
  if (library.callers++ == 0) {
    library.host_thread_count = thread_count();
    change_thread_count(library.host_thread_count, 1);
  }
  system_lock_release(&library.lock);
}

static void leave(void) {
  system_lock_acquire(&library.lock);
  if (--library.callers == 0) change_thread_count(1, library.host_thread_count);
  system_condition_wake_all(&library.changed);
  system_lock_release(&library.lock);
}

typedef struct blas_job {
  blas_task *task;
  void *argument;
  int64_t count;
  int threads;
} blas_job;

static void run_task(const blas_job *job, int threads, int64_t begin, int64_t end, int worker) {
  bool openmp = library.omp_set_num_threads != NULL;
  int before = openmp ? library.omp_get_max_threads() : 0;
  if (openmp) library.omp_set_num_threads(threads);
  job->task(&library.table, job->argument, begin, end, worker);
  if (openmp) library.omp_set_num_threads(before);
}

static void run_range(void *argument, int64_t begin, int64_t end, int worker) {
  enter();
  run_task(argument, 1, begin, end, worker);
  leave();
}

mt_status blas_parallel_for(const mt_launch *launch, int64_t count, int64_t grain, blas_task *task, void *argument) {
  if (!blas_is_present()) return run_without_blas(launch, count, grain, task, argument);
  blas_job job = {.task = task, .argument = argument};
  return kernel_parallel_for(launch, count, grain, run_range, &job);
}

/* Whether OpenBLAS can start its pool, which it does whole. OpenMP starts a team for each thread that calls it. */
static bool has_room_for_pool(int threads) {
  int more = threads - library.threads;
  if ((more > 0 || library.omp_set_num_threads != NULL) && !threads_can_start(threads - 1)) return false;
  if (more > 0 && !add_buffers(more, (size_t)more * default_stack_bytes())) return false;
  if (more > 0) library.threads = threads;
  return system_can_map(SPARE_BYTES);
}

/* Runs with the library owned, and the lock free. */
static void *run_as_owner(void *argument) {
  const blas_job *job = argument;
  int before = thread_count(), granted = has_room_for_pool(before) ? (int)least_of(job->threads, before) : 1;
  change_thread_count(before, granted);
  run_task(job, granted, 0, job->count, 0);
  change_thread_count(granted, before);
  return NULL;
}

static bool run_on_large_stack(blas_job *job) {
  system_thread thread;
  bool started = system_thread_start(&thread, THREADED_STACK_BYTES, run_as_owner, job);
  if (started) system_thread_join(&thread);
  return started;
}

mt_status blas_run_threaded(const mt_launch *launch, int64_t count, blas_task *task, void *argument) {
  if (!blas_is_present()) return run_without_blas(launch, count, count, task, argument);
  int threads = launch->services->may_start_threads(launch) ? kernel_threads(launch) : 1;
  blas_job job = {task, argument, count, threads < MAX_BLAS_THREADS ? threads : MAX_BLAS_THREADS};
  bool done = false;
  if (threads > 1) {
    system_lock_acquire(&library.lock);
    own();
    system_lock_release(&library.lock);
    done = run_on_large_stack(&job);
    system_lock_acquire(&library.lock);
    disown();
    system_lock_release(&library.lock);
  }
  if (!done) run_range(&job, 0, count, 0);
  return MT_OK;
}
