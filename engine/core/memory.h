/* Every byte that the engine holds passes through here, is counted, and is subject to the cap.
 *
 * A request has 64 bits, and is worked out in 64 bits, since a size_t may have only 32. Once it has been granted, it
 * fits a size_t and a ptrdiff_t, and so does any offset within it. */
#ifndef MT_CORE_MEMORY_H
#define MT_CORE_MEMORY_H

#include <stddef.h>

#include "core/context.h"

#define CACHE_SLOTS 64

typedef struct mt_block {
  void *data;
  size_t bytes; /* at least what was asked for */
} mt_block;

/* One device's accounts, and the large buffers that it keeps for reuse, oldest first. */
typedef struct mt_heap {
  size_t used, peak, cached;
  size_t limit; /* on used + cached; 0 for none */
  /* For the default allocator under a cap: the bytes obtained since the process's resident memory was last looked at,
   * and how much of that memory was not ours to give back. */
  size_t unchecked, resident_elsewhere;
  int cache_count;
  mt_block cache[CACHE_SLOTS];
} mt_heap;

/* Small pieces of the host's memory that were freed and wait to be used again, in a list for each size. A collector
 * frees tensors by the hundred, which is more than malloc keeps at hand. There are none under a cap, or with a host's
 * own allocator. */
#define STRUCTURE_ALIGNMENT _Alignof(max_align_t)
#define BLOCK_ALIGNMENT 64
#define MAX_SPARE_STRUCTURE 1024
/* Larger buffers go to the device's cache. They would come as fresh pages, which cost more than the arithmetic. */
#define SMALLEST_CACHED ((size_t)32 << 10)
typedef struct mt_spares {
  size_t bytes;
  void *structures[MAX_SPARE_STRUCTURE / STRUCTURE_ALIGNMENT + 1];
  void *blocks[SMALLEST_CACHED / BLOCK_ALIGNMENT + 1];
} mt_spares;

extern const mt_host_memory default_host_memory;

/* The engine's own structures, in the host's memory. On NULL the context has failed. */
void *host_allocate(mt_context *cx, uint64_t bytes);
void *host_allocate_zeroed(mt_context *cx, uint64_t bytes);
void host_release(mt_context *cx, void *memory, size_t bytes);
/* Makes room for `needed` items in a growing array. On false the array is as it was. */
bool host_reserve(mt_context *cx, void *items_address, size_t *capacity, size_t needed, size_t item_size);

/* Elements and scratch, aligned to 64 bytes. On a NULL `data` the context has failed. */
mt_block block_allocate(mt_context *cx, mt_device *device, uint64_t bytes);
void block_release(mt_context *cx, mt_device *device, mt_block block);
/* The cap on the CPU's memory, which devices that are opened later get too; 0 for none. */
void set_memory_limit(mt_context *cx, size_t limit);
void spares_release(mt_context *cx);
void cache_trim(mt_context *cx, mt_device *device, size_t keep_bytes);
/* Empties the cache, and has malloc return its free pages too. */
void cache_release(mt_context *cx, mt_device *device);

#endif
