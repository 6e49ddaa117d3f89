/* The one way in which the engine runs work in parallel. Threads start on first need. */
#ifndef MT_CORE_THREADS_H
#define MT_CORE_THREADS_H

#include "core/context.h"

#define MAX_THREADS 256

/* MOONTENSOR_NUM_THREADS, or else the CPUs that the process may use. */
int default_thread_count(mt_context *cx);
mt_status set_thread_count(mt_context *cx, int64_t count);
/* See mt_services.parallel_for. `fn` must not use the context. */
mt_status parallel_for(mt_context *cx, int64_t count, int64_t grain, mt_range_fn *fn, void *argument);
void pool_stop(mt_context *cx);

#endif
