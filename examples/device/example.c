/* A whole device in one file. Copy it to start your own: docs/devices.md explains the interface.
 *
 * Its memory is really the host's, but it hands out addresses at which nothing is mapped. So the engine would crash if
 * it read one, just as with a real accelerator. It has three kernels, and the CPU computes everything else. */
#include <moontensor/plugin.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DISGUISE ((uintptr_t)1 << 54)

// NOLINTBEGIN(performance-no-int-to-ptr): changing addresses is the point
static void *device_address(void *real) { return (void *)((uintptr_t)real + DISGUISE); }
static void *real_address(const void *address) { return (void *)((uintptr_t)address - DISGUISE); }
// NOLINTEND(performance-no-int-to-ptr)

static int64_t element_count(const mt_array *array) {
  int64_t count = 1;
  for (int32_t dim = 0; dim < array->ndim; dim++) count *= array->shape[dim];
  return count;
}

/* A kernel with no flags gets row-major operands of one shape and dtype, and never an empty one. */
static mt_status add(const mt_launch *launch) {
  const void *x = real_address(launch->inputs[0].data), *y = real_address(launch->inputs[1].data);
  void *out = real_address(launch->outputs[0].data);
  int64_t count = element_count(&launch->outputs[0]);
  if (launch->dtype == MT_FLOAT64) {
    for (int64_t i = 0; i < count; i++) ((double *)out)[i] = ((const double *)x)[i] + ((const double *)y)[i];
  } else { /* unsigned, because integers must wrap */
    for (int64_t i = 0; i < count; i++) ((uint64_t *)out)[i] = ((const uint64_t *)x)[i] + ((const uint64_t *)y)[i];
  }
  return MT_OK;
}

static mt_status truncate_floats(const mt_launch *launch) {
  const double *x = real_address(launch->inputs[0].data);
  double *out = real_address(launch->outputs[0].data);
  int64_t count = element_count(&launch->outputs[0]);
  for (int64_t i = 0; i < count; i++) out[i] = trunc(x[i]);
  return MT_OK;
}

static const mt_kernel kernels[] = {
    {.op = "add", .run = add, .dtypes = MT_DTYPE_BIT(MT_FLOAT64) | MT_DTYPE_BIT(MT_INT64)},
    {.op = "increment", .run = add, .dtypes = MT_DTYPE_BIT(MT_FLOAT64) | MT_DTYPE_BIT(MT_INT64)},
    {.op = "trunc", .run = truncate_floats, .dtypes = MT_DTYPE_BIT(MT_FLOAT64), .flags = MT_KERNEL_IN_PLACE},
};

static const mt_kernel *find_kernel(void *device, const char *op) {
  (void)device;
  for (size_t i = 0; i < sizeof kernels / sizeof kernels[0]; i++) {
    if (strcmp(kernels[i].op, op) == 0) return &kernels[i];
  }
  return NULL;
}

static int count_devices(char *message) {
  (void)message;
  return 1;
}

/* A real device would make its queue here, and get it back as `device` in every other call. */
static mt_status open_device(int ordinal, void **device, char *message) {
  (void)ordinal, (void)message;
  *device = NULL;
  return MT_OK;
}

/* Not every C library has aligned_alloc. So an aligned block starts 1 to 64 bytes into a block from malloc, and the
 * byte before it holds that offset. */
static mt_status allocate(void *device, size_t bytes, void **memory, char *message) {
  (void)device;
  unsigned char *real = malloc(bytes + 64);
  if (real == NULL) {
    (void)snprintf(message, MT_MESSAGE_SIZE, "not enough memory for %zu bytes", bytes);
    return MT_ERROR_MEMORY;
  }
  size_t gap = 64 - (uintptr_t)real % 64;
  real[gap - 1] = (unsigned char)gap;
  *memory = device_address(real + gap);
  return MT_OK;
}

static void release(void *device, void *memory, size_t bytes) {
  (void)device, (void)bytes;
  unsigned char *block = real_address(memory);
  free(block - block[-1]);
}

static mt_status upload(void *device, void *to, const void *from, size_t bytes, char *message) {
  (void)device, (void)message;
  memcpy(real_address(to), from, bytes);
  return MT_OK;
}

static mt_status download(void *device, void *to, const void *from, size_t bytes, char *message) {
  (void)device, (void)message;
  memcpy(to, real_address(from), bytes);
  return MT_OK;
}

const mt_device_interface *mt_plugin(void) {
  static const mt_device_interface interface = {
      .size = sizeof interface,
      .version = MT_PLUGIN_VERSION,
      .name = "example",
      .count = count_devices,
      .open = open_device,
      .find_kernel = find_kernel,
      .allocate = allocate,
      .release = release,
      .upload = upload,
      .download = download,
  };
  return &interface;
}
