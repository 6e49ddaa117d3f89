/* Checks of the data that a device keeps to itself while a graph runs, so that it is waited for once, at the end.
 *
 * The launches that follow a failed check are made all the same. So that the failure still leaves things as a plain run
 * would, none of them may change what outlasts the run: the device's guarded kernels skip their work, small tensors on
 * the CPU are put back, and before anything else that could be seen the checks are read early. */
#ifndef MT_GRAPH_CHECKS_H
#define MT_GRAPH_CHECKS_H

#include "graph/graph.h"

/* What the CPU's externals held before the writes that were made since the first unread check. It starts as zeros. */
typedef struct undo_log {
  struct undo_entry *entries;
  size_t count, capacity;
} undo_log;

/* Whether any of its kernels could defer a check. */
bool graph_may_defer_checks(const mt_graph *graph);

/* Call these before and after each launch or fused run, of `count` nodes. Skip the launch if the first fails.
 */
void checks_before(mt_context *cx, mt_graph *graph, undo_log *log, const graph_node *node, size_t count);
void checks_after(mt_context *cx, const graph_node *node);

/* Ends the run, whether or not it has failed. A failed check comes before any later error, and sets `failed_node`. */
void checks_end(mt_context *cx, mt_graph *graph, undo_log *log);

#endif
