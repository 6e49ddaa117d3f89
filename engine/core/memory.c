#include "core/memory.h"

#include <inttypes.h>
#include <string.h>

#include "core/device.h"
#include "system.h"

#define SPARE_BYTES ((size_t)1 << 20)
#define CACHE_BYTES ((size_t)512 << 20)
/* Small enough that the sum or the difference of two sizes fits a ptrdiff_t. */
#define LARGEST_REQUEST ((uint64_t)PTRDIFF_MAX / 2)
#define SHORTEST_CHECK_INTERVAL ((size_t)2 << 20)

static void *default_allocate(void *user, size_t bytes, size_t alignment) {
  (void)user;
  return system_allocate(bytes, alignment);
}

static void default_release(void *user, void *memory, size_t bytes) {
  (void)user;
  system_release(memory, bytes);
}

const mt_host_memory default_host_memory = {default_allocate, default_release, NULL};

/* malloc keeps the pages of freed blocks that lie between live ones, so a script that frees most of its tensors and
 * then asks for larger ones could make the process hold many times the cap. Those pages go back to the system once the
 * process has grown by a quarter more than the cap. A loop that reuses its memory never gets there, and pays only for
 * one check after each eighth of the cap that it allocates. */
static void return_free_pages(mt_heap *heap, size_t bytes) {
  size_t interval = heap->limit / 8 > SHORTEST_CHECK_INTERVAL ? heap->limit / 8 : SHORTEST_CHECK_INTERVAL;
  heap->unchecked += bytes;
  if (heap->unchecked < interval) return;
  heap->unchecked = 0;
  size_t resident = system_resident_bytes(), held = heap->used + heap->cached;
  size_t grown = resident > heap->resident_elsewhere ? resident - heap->resident_elsewhere : 0;
  size_t room = heap->limit - bytes;
  bool trims = grown > room && grown - room > 2 * interval;
  if (trims) {
    system_return_free_pages();
    resident = system_resident_bytes();
  }
  size_t elsewhere = resident != SIZE_MAX && resident > held ? resident - held : 0;
  if (trims || elsewhere < heap->resident_elsewhere) heap->resident_elsewhere = elsewhere;
}

static void count_used(mt_context *cx, mt_heap *heap, size_t bytes) {
  heap->used += bytes;
  if (heap->used > heap->peak) heap->peak = heap->used;
  cx->bytes_live += bytes;
}

static void count_unused(mt_context *cx, mt_heap *heap, size_t bytes) {
  heap->used -= bytes;
  cx->bytes_live -= bytes;
}

/* Spares. Each piece is as large as the largest size that its list serves, and starts with a pointer to the next. */

static size_t units_of(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit; }

static void release_lists(void **lists, int count, size_t unit) {
  for (int i = 0; i < count; i++) {
    while (lists[i] != NULL) {
      void *piece = lists[i];
      memcpy((void *)&lists[i], piece, sizeof piece);
      system_release(piece, (size_t)i * unit);
    }
  }
}

void spares_release(mt_context *cx) {
  mt_spares *spares = cx->spares;
  if (spares == NULL) return;
  release_lists(spares->structures, COUNT_OF(spares->structures), STRUCTURE_ALIGNMENT);
  release_lists(spares->blocks, COUNT_OF(spares->blocks), BLOCK_ALIGNMENT);
  spares->bytes = 0;
}

static inline void *take_spare(mt_context *cx, void **lists, size_t bytes, size_t unit) {
  size_t units = units_of(bytes, unit);
  void *piece = lists[units];
  if (piece != NULL) {
    memcpy((void *)&lists[units], piece, sizeof piece);
    cx->spares->bytes -= units * unit;
    count_used(cx, &cx->cpu->heap, bytes);
  }
  return piece;
}

/* Past SPARE_BYTES all are released, so that sizes that are no longer asked for cannot fill the lists for good. */
static inline void keep_spare(mt_context *cx, void **lists, void *piece, size_t bytes, size_t unit) {
  size_t units = units_of(bytes, unit);
  memcpy(piece, (const void *)&lists[units], sizeof piece);
  lists[units] = piece;
  cx->spares->bytes += units * unit;
  if (cx->spares->bytes > SPARE_BYTES) spares_release(cx);
}

void set_memory_limit(mt_context *cx, size_t limit) {
  cx->cpu->heap.limit = limit;
  if (limit == 0) return;
  spares_release(cx);
  cx->spares = NULL;
}

static void give_back(mt_context *cx, mt_device *device, mt_block block) {
  if (device->host_addressable) {
    cx->host_memory.release(cx->host_memory.user, block.data, block.bytes);
  } else {
    device->interface.release(device->state, block.data, block.bytes);
  }
}

static mt_block cache_remove(mt_heap *heap, int slot) {
  mt_block block = heap->cache[slot];
  heap->cache_count--;
  memmove(&heap->cache[slot], &heap->cache[slot + 1], (size_t)(heap->cache_count - slot) * sizeof block);
  heap->cached -= block.bytes;
  return block;
}

/* A plug-in that computes in the host's memory shares the CPU's accounts, so that one cap covers both. */
static mt_device *owner_of_memory(mt_context *cx, mt_device *device) {
  return device->host_addressable ? cx->cpu : device;
}

void cache_trim(mt_context *cx, mt_device *device, size_t keep_bytes) {
  while (device->heap.cached > keep_bytes) give_back(cx, device, cache_remove(&device->heap, 0));
}

void cache_release(mt_context *cx, mt_device *device) {
  device = owner_of_memory(cx, device);
  cache_trim(cx, device, 0);
  if (device == cx->cpu) spares_release(cx);
  if (device == cx->cpu && cx->host_memory.allocate == default_allocate) system_return_free_pages();
}

static bool within_limit(mt_context *cx, mt_device *device, uint64_t bytes) {
  mt_heap *heap = &device->heap;
  if (heap->used > heap->limit || bytes > heap->limit - heap->used) {
    fail_with(cx, MT_ERROR_MEMORY,
              "not enough memory on %s: %" PRIu64 " more bytes would pass the limit of %zu (%zu in use)", device->tag,
              bytes, heap->limit, heap->used);
    return false;
  }
  cache_trim(cx, device, heap->limit - heap->used - (size_t)bytes);
  if (device == cx->cpu && cx->host_memory.allocate == default_allocate) return_free_pages(heap, (size_t)bytes);
  return true;
}

static void *obtain(mt_context *cx, mt_device *device, uint64_t request, size_t alignment) {
  if (device->heap.limit != 0 && !within_limit(cx, device, request)) return NULL;
  if (request > LARGEST_REQUEST) {
    fail_with(cx, MT_ERROR_MEMORY,
              "not enough memory on %s for %" PRIu64 " bytes: with %d-bit addresses, the most in one piece is %" PRIu64,
              device->tag, request, (int)(8 * sizeof(size_t)), LARGEST_REQUEST);
    return NULL;
  }
  size_t bytes = (size_t)request;
  char message[MT_MESSAGE_SIZE];
  message[0] = '\0';
  mt_status status = MT_ERROR_MEMORY;
  for (;;) {
    void *memory = NULL;
    if (device->host_addressable) {
      bool may_become_spare = cx->spares != NULL && bytes < SMALLEST_CACHED;
      size_t rounded = may_become_spare ? units_of(bytes, alignment) * alignment : bytes;
      memory = cx->host_memory.allocate(cx->host_memory.user, rounded, alignment);
      status = memory != NULL ? MT_OK : MT_ERROR_MEMORY;
    } else {
      status = device->interface.allocate(device->state, bytes, &memory, message);
    }
    if (status == MT_OK) {
      count_used(cx, &device->heap, bytes);
      return memory;
    }
    if (status != MT_ERROR_MEMORY || device->heap.cached == 0) break;
    cache_trim(cx, device, 0);
  }
  if (status == MT_ERROR_MEMORY) {
    fail_with(cx, status, "not enough memory on %s for %zu bytes", device->tag, bytes);
  } else {
    fail_with(cx, status, "%s: %s", device->tag, message);
  }
  return NULL;
}

void *host_allocate(mt_context *cx, uint64_t bytes) {
  if (bytes == 0) bytes = 1;
  bool may_be_spare = cx->spares != NULL && bytes <= MAX_SPARE_STRUCTURE;
  void *spare = may_be_spare ? take_spare(cx, cx->spares->structures, (size_t)bytes, STRUCTURE_ALIGNMENT) : NULL;
  return spare != NULL ? spare : obtain(cx, cx->cpu, bytes, STRUCTURE_ALIGNMENT);
}

void *host_allocate_zeroed(mt_context *cx, uint64_t bytes) {
  void *memory = host_allocate(cx, bytes);
  if (memory != NULL) memset(memory, 0, (size_t)bytes);
  return memory;
}

void host_release(mt_context *cx, void *memory, size_t bytes) {
  if (memory == NULL) return;
  if (bytes == 0) bytes = 1;
  count_unused(cx, &cx->cpu->heap, bytes);
  if (cx->spares != NULL && bytes <= MAX_SPARE_STRUCTURE) {
    keep_spare(cx, cx->spares->structures, memory, bytes, STRUCTURE_ALIGNMENT);
  } else {
    cx->host_memory.release(cx->host_memory.user, memory, bytes);
  }
}

bool host_reserve(mt_context *cx, void *items_address, size_t *capacity, size_t needed, size_t item_size) {
  if (needed <= *capacity) return true;
  size_t grown = needed > 2 * *capacity ? needed : 2 * *capacity;
  if (grown < 8) grown = 8;
  uint64_t bytes = 0;
  void *larger = host_allocate(cx, __builtin_mul_overflow(grown, item_size, &bytes) ? UINT64_MAX : bytes);
  if (larger == NULL) return false;
  void *items = NULL;
  memcpy(&items, items_address, sizeof items);
  if (items != NULL) memcpy(larger, items, *capacity * item_size);
  host_release(cx, items, *capacity * item_size);
  memcpy(items_address, &larger, sizeof larger);
  *capacity = grown;
  return true;
}

mt_block block_allocate(mt_context *cx, mt_device *device, uint64_t bytes) {
  device = owner_of_memory(cx, device);
  mt_heap *heap = &device->heap;
  if (bytes == 0) bytes = 1;
  if (bytes >= SMALLEST_CACHED) {
    /* The newest first, since it may still be in the processor's cache. */
    for (int slot = heap->cache_count - 1; slot >= 0; slot--) {
      if (heap->cache[slot].bytes < bytes || heap->cache[slot].bytes - bytes > bytes / 8) continue;
      mt_block block = cache_remove(heap, slot);
      count_used(cx, heap, block.bytes);
      return block;
    }
    /* Buffers that no longer fit the work must not take the total past 1.5 times the peak in use. */
    size_t room = heap->peak - heap->used + heap->peak / 2;
    cache_trim(cx, device, room > bytes ? room - (size_t)bytes : 0);
  } else if (device == cx->cpu && cx->spares != NULL) {
    void *spare = take_spare(cx, cx->spares->blocks, (size_t)bytes, BLOCK_ALIGNMENT);
    if (spare != NULL) return (mt_block){spare, (size_t)bytes};
  }
  return (mt_block){obtain(cx, device, bytes, BLOCK_ALIGNMENT), (size_t)bytes};
}

void block_release(mt_context *cx, mt_device *device, mt_block block) {
  if (block.data == NULL) return;
  device = owner_of_memory(cx, device);
  mt_heap *heap = &device->heap;
  count_unused(cx, heap, block.bytes);
  if (block.bytes < SMALLEST_CACHED && device == cx->cpu && cx->spares != NULL) {
    keep_spare(cx, cx->spares->blocks, block.data, block.bytes, BLOCK_ALIGNMENT);
    return;
  }
  if (block.bytes < SMALLEST_CACHED || block.bytes > CACHE_BYTES) {
    give_back(cx, device, block);
    return;
  }
  cache_trim(cx, device, CACHE_BYTES - block.bytes);
  if (heap->cache_count == CACHE_SLOTS) give_back(cx, device, cache_remove(heap, 0));
  heap->cache[heap->cache_count++] = block;
  heap->cached += block.bytes;
}
