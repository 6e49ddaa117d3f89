#include "core/threads.h"
#include "program/trace.h"

#define MOST_FUSED 32
/* A few blocks of this size fit in the first-level cache together. */
#define BLOCK_BYTES 4096
#define CACHE_LINE 64
#define MOST_STREAMS 8
#define BLOCKS_IN_A_RANGE 32
/* Below this the unfused temporaries stay in the cache as well. */
#define FEWEST_ELEMENTS 8192

static int64_t length_of(const trace_entry *entry) { return entry->prepared->arrays[0].shape[0]; }
static bool is_output(const trace_entry *entry, int operand) { return operand >= entry->prepared->launch.input_count; }

/* Integer arithmetic stays out, since it can fail, and earlier steps must then have been done whole. */
static bool can_fuse(const trace_entry *entry) {
  if (!entry->is_elementwise || !(entry->prepared->kernel->flags & MT_KERNEL_STRIDED) ||
      dtype_in(entry->prepared->launch.dtype, MT_INTEGERS))
    return false;
  for (int i = 0; i < entry->count; i++) {
    const mt_array *array = &entry->prepared->arrays[i];
    if (array->ndim != 1 || (array->strides[0] != 1 && array->strides[0] != 0)) return false;
  }
  return length_of(entry) >= FEWEST_ELEMENTS;
}

/* Block by block is the same as launch by launch only if what is written is met element for element. */
static bool agree(const trace_entry *a, const trace_entry *b) {
  for (int i = 0; i < a->count; i++) {
    for (int j = 0; j < b->count; j++) {
      if (a->operands[i].buffer != b->operands[j].buffer || (!is_output(a, i) && !is_output(b, j))) continue;
      const mt_array *first = &a->prepared->arrays[i];
      const mt_array *second = &b->prepared->arrays[j];
      if (a->operands[i].offset != b->operands[j].offset || first->strides[0] != second->strides[0]) return false;
      if (mt_dtype_size(first->dtype) != mt_dtype_size(second->dtype)) return false;
    }
  }
  return length_of(a) == length_of(b);
}

static bool extends(const trace_entry *first, const trace_entry *next) {
  if (next - first == MOST_FUSED || !can_fuse(next)) return false;
  for (const trace_entry *entry = first; entry < next; entry++) {
    if (!agree(entry, next)) return false;
  }
  return true;
}

/* Each temporary that lives within the run gets the lowest slot that is free at the time. */
static void assign_slots(mt_trace *trace, size_t first, size_t end) {
  size_t free_after[MOST_FUSED * MAX_OUTPUTS];
  int count = 0;
  for (size_t launch = first; launch < end; launch++) {
    const trace_entry *entry = &trace->entries[launch];
    for (int i = entry->prepared->launch.input_count; i < entry->count; i++) {
      trace_buffer *buffer = &trace->buffers[entry->operands[i].buffer];
      if (buffer->kind != BUFFER_TEMPORARY || buffer->first_launch != launch || buffer->last_launch >= end) continue;
      buffer->kind = BUFFER_BLOCKED;
      buffer->slot = 0;
      while (buffer->slot < count && free_after[buffer->slot] >= launch) buffer->slot++;
      if (buffer->slot == count) count++;
      free_after[buffer->slot] = buffer->last_launch;
    }
  }
  trace->entries[first].slot_count = count;
}

void trace_fuse(mt_trace *trace) {
  for (size_t first = 0, end = 0; first < trace->entry_count; first = end) {
    end = first + 1;
    if (!can_fuse(&trace->entries[first])) continue;
    while (end < trace->entry_count && extends(&trace->entries[first], &trace->entries[end])) end++;
    if (end - first == 1) continue;
    trace->entries[first].fused_count = (int)(end - first);
    assign_slots(trace, first, end);
  }
}

/* Memory that a fused run passes through. */
typedef struct stream {
  const char *data;
  int64_t element_bytes;
} stream;

typedef struct fused_run {
  const mt_trace *trace;
  const trace_entry *first;
  int64_t block; /* in elements */
  char *slots;
  int stream_count;
  stream streams[MOST_STREAMS];
} fused_run;

/* The CPU's elementwise kernels use no service on a launch this short, so any thread may call them. */
static void launch_block(const fused_run *run, const trace_entry *entry, int64_t start, int64_t length, char *slots) {
  mt_array arrays[MAX_OPERANDS];
  for (int i = 0; i < entry->count; i++) {
    const trace_buffer *buffer = &run->trace->buffers[entry->operands[i].buffer];
    arrays[i] = entry->prepared->arrays[i];
    arrays[i].shape = &length;
    int64_t advance = start * arrays[i].strides[0] * (int64_t)mt_dtype_size(arrays[i].dtype);
    arrays[i].data = buffer->kind == BUFFER_BLOCKED ? slots + (size_t)buffer->slot * BLOCK_BYTES
                                                    : buffer->data + entry->operands[i].offset + advance;
  }
  mt_launch launch = entry->prepared->launch;
  launch.inputs = arrays;
  launch.outputs = arrays + launch.input_count;
  entry->prepared->kernel->run(&launch);
}

static void add_stream(fused_run *run, const trace_entry *entry, int operand) {
  const trace_buffer *buffer = &run->trace->buffers[entry->operands[operand].buffer];
  const mt_array *array = &entry->prepared->arrays[operand];
  if (buffer->kind == BUFFER_BLOCKED || array->strides[0] == 0 || run->stream_count == MOST_STREAMS) return;
  stream added = {buffer->data + entry->operands[operand].offset, (int64_t)mt_dtype_size(array->dtype)};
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
    int64_t ahead = length_of(run->first) - next < run->block ? length_of(run->first) - next : run->block;
    for (int i = 0, count = run->first->fused_count; i < count; i++) {
      prefetch(run, next + ahead * i / count, next + ahead * (i + 1) / count);
      launch_block(run, run->first + i, start, length, slots);
    }
  }
}

mt_status launch_fused(mt_context *cx, const mt_trace *trace, const trace_entry *first) {
  size_t widest = sizeof(float);
  for (const trace_entry *entry = first; entry < first + first->fused_count; entry++) {
    for (int i = 0; i < entry->count; i++) {
      size_t bytes = mt_dtype_size(entry->prepared->arrays[i].dtype);
      if (bytes > widest) widest = bytes;
    }
  }
  mt_block slots = block_allocate(cx, cx->cpu, (size_t)cx->thread_count * (size_t)first->slot_count * BLOCK_BYTES);
  fused_run run = {.trace = trace, .first = first, .block = (int64_t)(BLOCK_BYTES / widest), .slots = slots.data};
  for (const trace_entry *entry = first; entry < first + first->fused_count; entry++) {
    for (int i = 0; i < entry->count; i++) add_stream(&run, entry, i);
  }
  if (!failed(cx)) parallel_for(cx, length_of(first), run.block * BLOCKS_IN_A_RANGE, run_blocks, &run);
  block_release(cx, cx->cpu, slots);
  return cx->status;
}
