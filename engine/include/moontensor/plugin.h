/* The interface between the engine and a device. The built-in CPU uses it like any plug-in.
 *
 * A plug-in is a shared library that exports `mt_plugin`, and links against nothing of ours. The engine has done
 * promotion, shape inference, allocation and the empty rule before a kernel runs, so a kernel never sees an empty
 * array or one of no dimensions. Structures that start with `size` grow only at their end. */
#ifndef MOONTENSOR_PLUGIN_H
#define MOONTENSOR_PLUGIN_H

#include <moontensor/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MT_PLUGIN_VERSION 1

/* One operand of a kernel. Its op's layout says what the dimensions mean:
 *   elementwise  all operands have one shape, with as few dimensions as their strides allow, the fastest last
 *   reduction    inputs are {outer, n, inner} and outputs {outer, 1, inner}
 *   axis         each operand is {outer, its own length, inner}
 *   matrices     each operand is {batch, rows, columns}; a vector is one column or one row, a scalar 1 by 1
 *   plain        each operand has its tensor's shape, and {1} if that has no dimensions */
typedef struct mt_array {
  void *data; /* the first element, aligned for its dtype */
  const int64_t *shape;
  const int64_t *strides; /* in elements; they may be negative, and zero in an input */
  int32_t ndim;
  mt_dtype dtype;
  uint32_t flags;
} mt_array;

/* An input that is one element in the host's memory, valid until the kernel returns. All its strides are zero. */
#define MT_ARRAY_HOST_SCALAR UINT32_C(1)
/* An output that must stay as it is if a check that an earlier launch deferred has failed. */
#define MT_ARRAY_GUARDED UINT32_C(2)

/* A parameter that is not an array. Each op's row lists its own. */
typedef union mt_attribute {
  int64_t integer;
  double real;
} mt_attribute;

typedef struct mt_launch mt_launch;

/* Does the items from `begin` up to `end`. No two calls with the same `worker` run at once. */
typedef void mt_range_fn(void *argument, int64_t begin, int64_t end, int worker);

/* What the engine does for a kernel. Call these only from the thread that the kernel was called on, except for
 * `should_stop`. */
typedef struct mt_services {
  size_t size;
  /* Memory on the kernel's device, aligned to 64 bytes, and taken back when the kernel returns (a device's queued
   * work may still use it, as long as its queue keeps order). On NULL, return MT_ERROR_MEMORY. */
  void *(*scratch)(const mt_launch *launch, size_t bytes);
  /* The same in the host's memory, which queued work must not use. */
  void *(*host_scratch)(const mt_launch *launch, size_t bytes);
  /* Sets the message and returns `status`. The engine puts the function's name in front. */
  mt_status (*fail)(const mt_launch *launch, mt_status status, const char *format, ...) MT_PRINTF(3, 4);
  /* Fails with MT_ERROR_DATA and "the matrix at {3, 2} <cause>", given that matrix's place in the flat batch. */
  mt_status (*fail_matrix)(const mt_launch *launch, int64_t batch_index, const char *cause);
  /* The bound on `worker`. */
  int (*thread_count)(const mt_launch *launch);
  /* Covers 0 to `count` with ranges that start at multiples of `grain` and are at most `grain` long, whatever the
   * number of threads. Returns MT_ERROR_INTERRUPTED if the host asked to stop between two of them. */
  mt_status (*parallel_for)(const mt_launch *launch, int64_t count, int64_t grain, mt_range_fn *fn, void *argument);
  /* MT_ERROR_INTERRUPTED if the host has asked to stop, for long work that is not a parallel_for. */
  mt_status (*poll)(const mt_launch *launch);
  /* False if the host runs all parallel work itself, so that a library must not start threads of its own. */
  bool (*may_start_threads)(const mt_launch *launch);
  /* Whether the host has asked to stop, for a long range of a parallel_for. Any thread may ask. Once it has returned
   * true it keeps doing so, and the next parallel_for or poll to return fails with MT_ERROR_INTERRUPTED, or else the
   * kernel does. So the range may leave its work unfinished. Check `size` first: an older engine lacks it. */
  bool (*should_stop)(const mt_launch *launch);
  /* Whether a kernel that checks the data may leave the verdict for the device's `read_checks`, rather than wait for
   * it. If so, the launch lasts until then, except for its elements. Later launches are made whatever the verdict, so
   * any positions that the kernel writes must be in range. Check `size` first. */
  bool (*defer_check)(const mt_launch *launch);
} mt_services;

struct mt_launch {
  size_t size;
  const mt_array *inputs;
  const mt_array *outputs;
  int32_t input_count;
  int32_t output_count;
  const mt_attribute *attributes;
  mt_dtype dtype;          /* what to compute in; float32 for the halves, unless the op only moves elements */
  const void *kernel_data; /* from the mt_kernel */
  void *device;            /* from `open` */
  const mt_services *services;
  void *engine; /* for the services */
};

/* With no flags, a kernel gets row-major operands on its device, in the dtypes that the op computes in, and outputs
 * that overlap nothing. Each flag takes over some of that work, and saves the copy that the engine would make. */
#define MT_KERNEL_STRIDED UINT32_C(1)      /* takes any strides */
#define MT_KERNEL_CONVERTS UINT32_C(2)     /* takes operands of any dtype, and converts as `astype` does */
#define MT_KERNEL_HOST_SCALARS UINT32_C(4) /* takes inputs marked MT_ARRAY_HOST_SCALAR */
#define MT_KERNEL_IN_PLACE UINT32_C(8)     /* an output may be the very same elements as an input */
/* Takes outputs marked MT_ARRAY_GUARDED. For another kernel, the engine reads the deferred checks first. */
#define MT_KERNEL_GUARDS UINT32_C(16)

/* How a device computes one op. In `flags`, the bits that have no name above belong to the engine, and a plug-in
 * leaves them zero. */
typedef struct mt_kernel {
  const char *op;
  mt_status (*run)(const mt_launch *launch);
  uint32_t dtypes; /* the values of mt_launch.dtype that it takes; the CPU does the others */
  uint32_t flags;
  const void *data;
} mt_kernel;

/* Functions that fail write the cause into `message`, which has room for this many bytes. */
#define MT_MESSAGE_SIZE 512

/* Work on one device happens in the order it was given. Device memory must allow arithmetic on its addresses. */
typedef struct mt_device_interface {
  size_t size;
  uint32_t version; /* MT_PLUGIN_VERSION */
  const char *name; /* the tag: lower-case letters, digits and underscores */
  bool numbered;    /* whether tags read back with their ordinal, as "cuda:0" does */

  /* How many devices can compute here. With none, it says why. */
  int (*count)(char *message);
  /* Each context opens a device for itself, and uses it from one thread at a time. */
  mt_status (*open)(int ordinal, void **device, char *message);
  void (*close)(void *device);
  /* NULL if it has none. The engine's own copies go through "astype" if that is STRIDED and CONVERTS. */
  const mt_kernel *(*find_kernel)(void *device, const char *op);

  /* Memory aligned to 64 bytes. With no `allocate`, the device computes in the host's memory and needs no more. */
  mt_status (*allocate)(void *device, size_t bytes, void **memory, char *message);
  void (*release)(void *device, void *memory, size_t bytes);
  /* These two are done with the host's memory when they return. */
  mt_status (*upload)(void *device, void *to, const void *from, size_t bytes, char *message);
  mt_status (*download)(void *device, void *to, const void *from, size_t bytes, char *message);

  /* The rest may be NULL. */
  mt_status (*copy)(void *device, void *to, const void *from, size_t bytes, char *message);
  mt_status (*synchronize)(void *device, char *message);
  size_t (*cached_bytes)(void *device); /* held by the plug-in's own pool and not in use */
  /* Asked before each launch of a fused op's kernel. On false, the engine computes the op by its definition, on the
   * same device. The launch has the shapes, dtypes and attributes, but no `data`, and its services must not be called.
   * A kernel that accepts must also take the same launch with a larger batch. NULL accepts every launch. */
  bool (*accepts)(const mt_kernel *kernel, const mt_launch *launch);
  /* Waits for the checks that were deferred since it was last called, and forgets them. If any has failed, it sets
   * `failed` to the launch of the first, and fails through that launch's services. With NULL, none is deferred. */
  mt_status (*read_checks)(void *device, const mt_launch **failed, char *message);
  /* Gives what `cached_bytes` counts back to the system. It may wait for the device. */
  mt_status (*release_cached)(void *device, char *message);
} mt_device_interface;

/* The one symbol that a plug-in exports. */
MT_EXPORT const mt_device_interface *mt_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
