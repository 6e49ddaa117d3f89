/* Planning a graph's memory: temporaries whose lifetimes do not overlap share a place in their device's arena. */
#include <string.h>

#include "graph/checks.h"
#include "graph/passes.h"

#define ALIGNMENT UINT64_C(64)
#define UNUSED SIZE_MAX

/* The free parts of an arena, in the order of their offsets. No two touch. */
typedef struct gap_list {
  struct gap {
    uint64_t start, end;
  } * gaps;
  size_t count, capacity;
} gap_list;

static uint64_t aligned(uint64_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static void remove_gap(gap_list *list, size_t index) {
  memmove(list->gaps + index, list->gaps + index + 1, (--list->count - index) * sizeof *list->gaps);
}

/* The smallest gap that is large enough, or else the arena's end, which grows. */
static uint64_t take_place(graph_arena *arena, gap_list *list, uint64_t bytes) {
  struct gap *best = NULL;
  for (size_t i = 0; i < list->count; i++) {
    struct gap *gap = &list->gaps[i];
    uint64_t room = gap->end - gap->start;
    if (room >= bytes && (best == NULL || room < best->end - best->start)) best = gap;
  }
  if (best == NULL && list->count > 0 && list->gaps[list->count - 1].end == arena->bytes) {
    best = &list->gaps[list->count - 1];
    arena->bytes = best->end = best->start + bytes;
  }
  if (best == NULL) return (arena->bytes += bytes) - bytes;
  uint64_t place = best->start;
  best->start += bytes;
  if (best->start == best->end) remove_gap(list, (size_t)(best - list->gaps));
  return place;
}

static void give_back(mt_context *cx, gap_list *list, uint64_t start, uint64_t end) {
  if (!host_reserve(cx, &list->gaps, &list->capacity, list->count + 1, sizeof *list->gaps)) return;
  size_t at = 0;
  while (at < list->count && list->gaps[at].start < start) at++;
  memmove(list->gaps + at + 1, list->gaps + at, (list->count++ - at) * sizeof *list->gaps);
  list->gaps[at] = (struct gap){start, end};
  for (size_t i = at + 1; i > 0 && i >= at; i--) {
    if (i >= list->count || list->gaps[i - 1].end != list->gaps[i].start) continue;
    list->gaps[i - 1].end = list->gaps[i].end;
    remove_gap(list, i);
  }
}

static int arena_for(mt_context *cx, mt_graph *graph, mt_device *device) {
  for (int a = 0; a < graph->arena_count; a++) {
    if (graph->arenas[a].device == device) return a;
  }
  if (graph->arena_count == MAX_ARENAS) {
    fail(cx, "a graph works on at most %d devices", MAX_ARENAS);
    return 0;
  }
  graph->arenas[graph->arena_count].device = device;
  return graph->arena_count++;
}

static void find_lifetimes(mt_graph *graph) {
  for (size_t i = 0; i < graph->buffer_count; i++) graph->buffers[i].first_node = UNUSED;
  for (size_t n = 0; n < graph->node_count; n++) {
    for (int i = 0; i < node_operands(&graph->nodes[n]); i++) {
      graph_buffer *buffer = &graph->buffers[graph->nodes[n].operands[i].buffer];
      if (buffer->first_node == UNUSED) buffer->first_node = n;
      buffer->last_node = n;
    }
  }
}

/* The nodes from `first` up to `end` run together, so all their temporaries are placed before any is given back. */
static void place_temporaries(mt_context *cx, mt_graph *graph, gap_list *gaps, size_t first, size_t end) {
  for (int giving_back = 0; giving_back < 2; giving_back++) {
    for (const graph_node *node = graph->nodes + first; node < graph->nodes + end; node++) {
      for (int i = 0; i < node_operands(node) && !failed(cx); i++) {
        graph_buffer *buffer = &graph->buffers[node->operands[i].buffer];
        if (buffer->kind != BUFFER_TEMPORARY || buffer->in_blocks) continue;
        if (buffer->arena == NO_ARENA) {
          buffer->arena = arena_for(cx, graph, buffer->device);
          buffer->place = take_place(&graph->arenas[buffer->arena], &gaps[buffer->arena], aligned(buffer->bytes));
        } else if (giving_back && buffer->last_node < end) {
          give_back(cx, &gaps[buffer->arena], buffer->place, buffer->place + aligned(buffer->bytes));
          buffer->last_node = UNUSED;
        }
      }
    }
  }
}

static void free_unused_constants(mt_context *cx, mt_graph *graph) {
  for (graph_buffer *buffer = graph->buffers; buffer < graph->buffers + graph->buffer_count; buffer++) {
    if (buffer->kind != BUFFER_CONSTANT || buffer->first_node != UNUSED) continue;
    block_release(cx, cx->cpu, buffer->constant);
    *buffer = (graph_buffer){.kind = BUFFER_TEMPORARY, .device = cx->cpu, .arena = NO_ARENA};
  }
}

void graph_schedule(mt_context *cx, mt_graph *graph) {
  if (graph->buffer_count == 0) return;
  graph->may_defer_checks = graph_may_defer_checks(graph);
  find_lifetimes(graph);
  free_unused_constants(cx, graph);
  graph_fuse(graph);
  gap_list gaps[MAX_ARENAS] = {{0}};
  for (size_t first = 0, end = 0; first < graph->node_count && poll_interrupt(cx) == MT_OK; first = end) {
    end = first + nodes_launched_with(&graph->nodes[first]);
    place_temporaries(cx, graph, gaps, first, end);
  }
  for (int a = 0; a < MAX_ARENAS; a++) host_release(cx, gaps[a].gaps, gaps[a].capacity * sizeof *gaps[a].gaps);
}
