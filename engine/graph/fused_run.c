/* Launching a fused run block by block, on all threads. */
#include "core/threads.h"
#include "graph/passes.h"

/* A few blocks of this size fit in the first-level cache together. */
#define BLOCK_BYTES 4096
#define CACHE_LINE 64
#define MAX_STREAMS 8
#define BLOCKS_IN_A_RANGE 32

/* Memory that a fused run passes through. */
typedef struct stream {
  const char *data;
  int64_t element_bytes;
} stream;

typedef struct fused_run {
  const mt_graph *graph;
  const graph_node *first;
  int64_t length, block; /* in elements */
  char *slots;
  int stream_count;
  stream streams[MAX_STREAMS];
} fused_run;

/* The CPU's elementwise kernels use no service on a launch this short, so any thread may call them. */
static void launch_block(const fused_run *run, const graph_node *node, int64_t start, int64_t length, char *slots) {
  mt_array arrays[MAX_OPERANDS];
  for (int i = 0; i < node_operands(node); i++) {
    const graph_buffer *buffer = &run->graph->buffers[node->operands[i].buffer];
    arrays[i] = node->prepared->arrays[i];
    arrays[i].shape = &length;
    int64_t advance = start * arrays[i].strides[0] * (int64_t)mt_dtype_size(arrays[i].dtype);
    arrays[i].data =
        buffer->in_blocks ? slots + buffer->place * BLOCK_BYTES : buffer->data + node->operands[i].offset + advance;
  }
  mt_launch launch = node->prepared->launch;
  launch.inputs = arrays;
  launch.outputs = arrays + launch.input_count;
  node->prepared->kernel->run(&launch);
}

static void add_stream(fused_run *run, const graph_node *node, int operand) {
  const graph_buffer *buffer = &run->graph->buffers[node->operands[operand].buffer];
  const mt_array *array = &node->prepared->arrays[operand];
  if (buffer->in_blocks || array->strides[0] == 0 || run->stream_count == MAX_STREAMS) return;
  stream added = {buffer->data + node->operands[operand].offset, (int64_t)mt_dtype_size(array->dtype)};
  for (int i = 0; i < run->stream_count; i++) {
    if (run->streams[i].data == added.data) return;
  }
  run->streams[run->stream_count++] = added;
}

static void prefetch(const fused_run *run, int64_t begin, int64_t end) {
  for (const stream *s = run->streams; s < run->streams + run->stream_count; s++) {
    for (int64_t at = begin * s->element_bytes; at < end * s->element_bytes; at += CACHE_LINE)
      __builtin_prefetch(s->data + at);
  }
}

static void run_blocks(void *argument, int64_t begin, int64_t end, int worker) {
  const fused_run *run = argument;
  char *slots = run->slots + (size_t)worker * (size_t)run->first->slot_count * BLOCK_BYTES;
  for (int64_t start = begin; start < end; start += run->block) {
    int64_t length = end - start < run->block ? end - start : run->block;
    /* Memory would stand idle while the later launches work on the block, so each fetches a share of the next one. */
    int64_t next = start + length;
    int64_t ahead = run->length - next < run->block ? run->length - next : run->block;
    for (int i = 0, count = run->first->fused_count; i < count; i++) {
      prefetch(run, next + ahead * i / count, next + ahead * (i + 1) / count);
      launch_block(run, run->first + i, start, length, slots);
    }
  }
}

mt_status launch_fused(mt_context *cx, const mt_graph *graph, const graph_node *first) {
  size_t widest = sizeof(float);
  for (const graph_node *node = first; node < first + first->fused_count; node++) {
    for (int i = 0; i < node_operands(node); i++) {
      size_t bytes = mt_dtype_size(node->prepared->arrays[i].dtype);
      if (bytes > widest) widest = bytes;
    }
  }
  mt_block slots = block_allocate(cx, cx->cpu, (size_t)cx->thread_count * (size_t)first->slot_count * BLOCK_BYTES);
  fused_run run = {.graph = graph,
                   .first = first,
                   .length = first->prepared->arrays[0].shape[0],
                   .block = (int64_t)(BLOCK_BYTES / widest),
                   .slots = slots.data};
  for (const graph_node *node = first; node < first + first->fused_count; node++) {
    for (int i = 0; i < node_operands(node); i++) add_stream(&run, node, i);
  }
  if (!failed(cx)) parallel_for(cx, run.length, run.block * BLOCKS_IN_A_RANGE, run_blocks, &run);
  block_release(cx, cx->cpu, slots);
  return cx->status;
}
