/* Long loads tell the context's observer, if it has one, how far they are. */
#ifndef MT_IO_PROGRESS_H
#define MT_IO_PROGRESS_H

#include "core/context.h"

/* Call it on the context's thread, every few megabytes, in any unit. The last call has done == total, after a failure
 * too, so that the observer can tidy up. */
static inline void report_progress(mt_context *cx, const char *path, uint64_t done, uint64_t total) {
  if (cx->progress.report != NULL) cx->progress.report(cx->progress.user, path, done, total);
}

#endif
