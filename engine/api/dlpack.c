/* DLPack 1.x. The structures are declared here from its specification, since Debian's header is of version 0.6. */
#include <stdio.h>
#include <string.h>

#include "api/api.h"
#include "ops/transfer.h"

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
#define DL_READ_ONLY UINT64_C(1)

typedef struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} dl_tensor;

static uint8_t code_of(mt_dtype dtype) {
  if (dtype == MT_BOOL) return DL_BOOL;
  if (dtype == MT_BFLOAT16) return DL_BFLOAT;
  if (dtype_in(dtype, MT_INTEGERS)) return dtype_in(dtype, MT_SIGNED_INTEGERS) ? DL_INT : DL_UINT;
  return is_complex(dtype) ? DL_COMPLEX : DL_FLOAT;
}

static void delete_imported(void *user) {
  dl_tensor *managed = user;
  if (managed->deleter != NULL) managed->deleter(managed);
}

static mt_device *device_of(mt_context *cx, const dl_tensor *managed) {
  if (managed->device_type == DL_CPU || managed->device_type == DL_CUDA_HOST) return cx->cpu;
  if (managed->device_type != DL_CUDA) {
    fail(cx, "DLPack's device type %d is neither the CPU nor CUDA", managed->device_type);
    return NULL;
  }
  char tag[24];
  (void)snprintf(tag, sizeof tag, "cuda:%d", managed->device_id);
  return device_find(cx, tag);
}

static mt_tensor *import(mt_context *cx, dl_tensor *managed) {
  if (managed->major != 1) return refuse(cx, "the tensor is of DLPack %u.%u, not 1.x", managed->major, managed->minor);
  int dtype = 0;
  while (dtype < DTYPE_COUNT &&
         (code_of((mt_dtype)dtype) != managed->code || 8 * mt_dtype_size((mt_dtype)dtype) != managed->bits))
    dtype++;
  if (dtype == DTYPE_COUNT || managed->lanes != 1) {
    return refuse(cx, "no dtype has DLPack's code %d with %d bits and %d lanes", managed->code, managed->bits,
                  managed->lanes);
  }
  mt_loan loan = {.data = managed->data != NULL ? (char *)managed->data + managed->byte_offset : NULL,
                  .dtype = (mt_dtype)dtype,
                  .ndim = managed->ndim,
                  .shape = managed->shape,
                  .strides = managed->strides,
                  .read_only = (managed->flags & DL_READ_ONLY) != 0,
                  .release = delete_imported,
                  .user = managed};
  return borrow_buffer(cx, device_of(cx, managed), &loan);
}

mt_status mt_tensor_from_dlpack(mt_context *cx, dl_tensor *managed, mt_tensor **result) {
  size_t scope = scope_open(cx);
  mt_tensor *x = managed != NULL && result != NULL ? import(cx, managed) : refuse(cx, "managed or result is NULL");
  return api_return_tensor(cx, scope, "mt_tensor_from_dlpack", x, result);
}

static void delete_exported(dl_tensor *managed) {
  mt_tensor *x = managed->manager;
  x->storage->exports--;
  host_release(x->context, managed, sizeof *managed);
  tensor_release(x);
}

mt_status mt_tensor_to_dlpack(mt_tensor *x, dl_tensor **result) {
  if (result != NULL) *result = NULL;
  if (x == NULL) return MT_ERROR_ARGUMENT;
  mt_context *cx = x->context;
  mt_device *device = tensor_device(x);
  bool on_cuda = strncmp(device->tag, "cuda:", strlen("cuda:")) == 0;
  if (result == NULL) fail(cx, "result is NULL");
  if (check_readable(cx, x) == MT_OK && !on_cuda && !device->host_addressable)
    fail(cx, "DLPack has no device like %s", device->tag);
  /* The consumer has no way to wait for our queue. */
  dl_tensor *managed =
      failed(cx) || device_synchronize(cx, device) != MT_OK ? NULL : host_allocate(cx, sizeof *managed);
  if (managed != NULL) {
    *managed = (dl_tensor){.major = 1,
                           .manager = tensor_retain(x),
                           .deleter = delete_exported,
                           .flags = x->broadcast || x->storage->read_only ? DL_READ_ONLY : 0,
                           .data = mt_tensor_data(x),
                           .device_type = on_cuda ? DL_CUDA : DL_CPU,
                           .device_id = on_cuda ? device->ordinal : 0,
                           .ndim = x->ndim,
                           .code = code_of(x->dtype),
                           .bits = (uint8_t)(8 * mt_dtype_size(x->dtype)),
                           .lanes = 1,
                           .shape = x->shape,
                           .strides = x->strides};
    x->storage->exports++;
  }
  if (result != NULL) *result = managed;
  return api_return(cx, scope_open(cx), "mt_tensor_to_dlpack");
}
