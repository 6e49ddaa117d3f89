#include "graph/checks.h"

#include <string.h>

#include "graph/passes.h"

/* Enough for an optimizer's count of steps or its rate. To save more would cost more than it does to wait. */
#define MAX_SAVED_BYTES 64

struct undo_entry {
  const graph_node *writer;
  const graph_buffer *buffer;
  char bytes[MAX_SAVED_BYTES];
};

static mt_device *device_of(const graph_node *node) { return node->prepared->site.device; }

static const graph_buffer *buffer_of(const mt_graph *graph, const graph_node *node, int operand) {
  return &graph->buffers[node->operands[operand].buffer];
}

bool graph_may_defer_checks(const mt_graph *graph) {
  for (size_t n = 0; n < graph->node_count; n++) {
    if (device_of(&graph->nodes[n])->interface.read_checks != NULL) return true;
  }
  return false;
}

static void undo_writes_after(const undo_log *log, const graph_node *failed_node) {
  for (size_t i = log->count; i-- > 0 && log->entries[i].writer > failed_node;) {
    const struct undo_entry *entry = &log->entries[i];
    memcpy(entry->buffer->data, entry->bytes, (size_t)entry->buffer->bytes);
  }
}

/* Waits for the device that has unread checks. */
static void read_checks(mt_context *cx, mt_graph *graph, undo_log *log) {
  mt_device *device = cx->has_unread_checks;
  cx->has_unread_checks = NULL;
  const mt_launch *failed_launch = NULL;
  char message[MT_MESSAGE_SIZE] = "";
  mt_status status = device->interface.read_checks(device->state, &failed_launch, message);
  if (status != MT_OK) fail_with(cx, status, "%s: %s", device->tag, message);
  for (size_t n = 0; n < graph->node_count && failed_launch != NULL; n++) {
    if (&graph->nodes[n].prepared->launch != failed_launch) continue;
    graph->failed_node = &graph->nodes[n];
    undo_writes_after(log, graph->failed_node);
  }
  log->count = 0;
}

/* False if the buffer is not one that can be put back. A batch's externals have the size of one item's part. */
static bool save_for_undoing(mt_context *cx, const mt_graph *graph, undo_log *log, const graph_node *writer,
                             const graph_buffer *buffer) {
  if (buffer->device != cx->cpu || buffer->bytes > MAX_SAVED_BYTES || graph->is_batch) return false;
  if (!host_reserve(cx, &log->entries, &log->capacity, log->count + 1, sizeof *log->entries)) {
    clear_error(cx);
    return false;
  }
  struct undo_entry *entry = &log->entries[log->count++];
  *entry = (struct undo_entry){.writer = writer, .buffer = buffer};
  memcpy(entry->bytes, buffer->data, (size_t)buffer->bytes);
  return true;
}

/* Makes sure that the node leaves no trace if an unread check has failed. False if that cannot be done. */
static bool make_harmless(mt_context *cx, const mt_graph *graph, undo_log *log, const graph_node *node) {
  const mt_device *checker = cx->has_unread_checks;
  bool is_there = device_of(node) == checker;
  if (!is_there) {
    /* A host's own op may do anything, and only the device that made the checks is safe from what follows them. */
    const mt_op *op = node_op(node);
    if (device_of(node) != cx->cpu || (op != NULL && is_host_op(op))) return false;
    for (int i = 0; i < node_inputs(node); i++) {
      if (buffer_of(graph, node, i)->device == checker) return false;
    }
  }
  for (int i = node_inputs(node); i < node_operands(node); i++) {
    const graph_buffer *buffer = buffer_of(graph, node, i);
    if (buffer->kind != BUFFER_EXTERNAL) continue;
    if (is_there && (node->prepared->kernel->flags & MT_KERNEL_GUARDS)) {
      node->prepared->arrays[i].flags |= MT_ARRAY_GUARDED;
    } else if (!save_for_undoing(cx, graph, log, node, buffer)) {
      return false;
    }
  }
  return true;
}

void checks_before(mt_context *cx, mt_graph *graph, undo_log *log, const graph_node *node, size_t count) {
  for (size_t i = 0; i < count && cx->has_unread_checks != NULL; i++) {
    if (!make_harmless(cx, graph, log, node + i)) read_checks(cx, graph, log);
  }
  cx->may_defer_checks = device_of(node)->interface.read_checks != NULL;
}

/* The launch may be copied into another graph, where its output is no external. */
void checks_after(mt_context *cx, const graph_node *node) {
  cx->may_defer_checks = false;
  for (int i = node_inputs(node); i < node_operands(node); i++) node->prepared->arrays[i].flags &= ~MT_ARRAY_GUARDED;
}

void checks_end(mt_context *cx, mt_graph *graph, undo_log *log) {
  if (cx->has_unread_checks != NULL) {
    mt_status later_error = cx->status;
    char message[MT_MESSAGE_SIZE];
    memcpy(message, cx->message, sizeof message);
    clear_error(cx);
    read_checks(cx, graph, log);
    /* An interrupt that gives way to a failed check is left for the next poll. */
    if (failed(cx) && later_error == MT_ERROR_INTERRUPTED) atomic_store(&cx->interrupted, true);
    if (later_error != MT_OK) fail_with(cx, later_error, "%s", message);
  }
  host_release(cx, log->entries, log->capacity * sizeof *log->entries);
}
