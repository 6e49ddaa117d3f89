/* The passes over a graph. Each fails the context for want of memory, and the graph must then be freed. */
#ifndef MT_GRAPH_PASSES_H
#define MT_GRAPH_PASSES_H

#include "graph/graph.h"

/* simplify.c: computes now the small nodes that depend on constants alone, and drops the nodes whose results nothing
 * reads, unless they can fail. No bit of a result changes. */
void graph_simplify(mt_context *cx, mt_graph *graph);

/* expand.c: replaces each run of tiny launches with one launch of scalar code (kernels/scalar/code.h), where that is
 * cheaper. Results may change by rounding. */
void graph_expand(mt_context *cx, mt_graph *graph);

/* batch.c: a new graph that does the work of `item` for `count` items, each `strides[i]` bytes further along external
 * i. Its results have the items as their first dimension. It is NULL, without an error, if the items cannot be done
 * side by side. It must be bound by `batch_bind`, with the first item's externals. */
mt_graph *graph_batch(mt_context *cx, const mt_graph *item, int64_t count, const int64_t *strides);
void batch_bind(mt_graph *batch, mt_tensor *const *externals);

/* schedule.c: the last pass. It fuses elementwise nodes, and gives the temporaries their places in one arena for each
 * device, by their lifetimes. */
void graph_schedule(mt_context *cx, mt_graph *graph);

/* Simplifies and schedules a captured graph, and expands it if asked to. It takes NULL. If that fails, it frees the
 * graph, clears the error and gives NULL. */
mt_graph *graph_finish(mt_context *cx, mt_graph *graph, bool expands);

/* fuse.c: runs of elementwise launches make one pass over blocks that stay in the processor's cache. The kernels are
 * the same, so the results are too. It needs the buffers' lifetimes. */
void graph_fuse(mt_graph *graph);
/* fused_run.c: launches the run that starts with `first`. */
mt_status launch_fused(mt_context *cx, const mt_graph *graph, const graph_node *first);

/* For a pass that gives up on a graph: clears an error, but leaves an interrupt for the next poll. */
void forget_error(mt_context *cx);

#endif
