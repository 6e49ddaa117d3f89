/* Tensors: a shape and strides over a storage, which views share. Both are counted references. */
#ifndef MT_CORE_TENSOR_H
#define MT_CORE_TENSOR_H

#include "core/device.h"
#include "core/shape.h"

typedef struct mt_storage {
  int64_t references;
  int64_t outsiders; /* those references that are detached tensors, or values saved for a gradient */
  uint64_t bytes;    /* from `data` to the end of the last element; on meta what that would be, or 0 if not known */
  mt_device *device;
  char *data;       /* NULL on meta, and where there are no elements */
  mt_block block;   /* the memory that it owns apart from this structure, if any */
  size_t own_bytes; /* of this structure, with the elements of a small tensor after it */
  uint64_t version; /* counts changes in place */
  bool tracked;     /* the tape records some tensor on these elements */
  bool lent;        /* the memory is a host's, and may be another storage's too */
  bool read_only;
  bool mapped;       /* it was loaded with the option mmap, and so is read-only */
  bool misaligned;   /* a host's buffer that kernels cannot take as it is */
  bool revoked;      /* a host's buffer that it has taken back */
  bool awaited;      /* the program being recorded changes it, so its elements cannot be read until that ends */
  bool literal;      /* the engine filled it from a number or a table, and not by a kernel */
  uint64_t serial;   /* which no other storage of the context ever has, unlike its address */
  int64_t exports;   /* by DLPack, whose consumers keep a host from taking it back */
  uint64_t lineages; /* how many `detach` has begun on it */
  void (*on_release)(void *user);
  void *user;
  struct mt_storage_history *history; /* the tape's */
  struct mt_history *leaves;          /* the tape's list of those that are on it */
} mt_storage;

struct mt_tensor {
  union {
    mt_meta meta;
    struct {
      META_FIELDS
    };
  };
  int64_t strides[MT_MAX_DIMS]; /* in elements; all 0 if a dimension is not known */
  int64_t offset;               /* in bytes */
  mt_storage *storage;
  mt_context *context;
  int64_t references;
  bool broadcast;                       /* made by broadcast_to, or a view of such a one: never written to */
  bool detached;                        /* a write to its storage does not put it on the tape */
  int32_t input_marks;                  /* above 0 while a call that it was given to checks its results */
  uint64_t lineage;                     /* shared by a tensor and all its views; `detach` starts a new one */
  struct mt_history *history;           /* the tape's; NULL unless a gradient is involved */
  mt_tensor *previous_meta, *next_meta; /* on meta, its neighbours in the context's list */
};

/* On NULL the context has failed. With no bytes it has no `data`, which the caller may then set. */
mt_storage *storage_new(mt_context *cx, mt_device *device, uint64_t bytes);
void storage_release(mt_context *cx, mt_storage *storage);

/* The bytes of a row-major tensor, 0 if a dimension is not known. It fails unless the dimensions other than 0 have a
 * product that fits, so no product of a tensor's dimensions ever overflows. */
int64_t checked_bytes(mt_context *cx, mt_dtype dtype, int ndim, const int64_t *shape);

/* Each gives a reference that the caller owns, or NULL with the context failed. See scope.h for the usual way. */

/* Row-major, with its elements unset. Only on meta may dimensions be unknown. */
mt_tensor *tensor_new(mt_context *cx, mt_device *device, mt_dtype dtype, int ndim, const int64_t *shape);
/* At the start of a storage, with its strides unset. */
mt_tensor *tensor_on(mt_context *cx, mt_storage *storage, mt_dtype dtype, int ndim, const int64_t *shape);
/* Another tensor on the same elements, which the tape has not recorded, for the caller to reshape. */
mt_tensor *tensor_alias(mt_context *cx, const mt_tensor *base);

/* False if the tape does not record `x`. This test is the only cost of gradients to code that uses none. */
static inline bool tape_may_track(const mt_tensor *x) { return x->history != NULL || x->storage->tracked; }

static inline mt_tensor *tensor_retain(mt_tensor *x) {
  x->references++;
  return x;
}
void tensor_release(mt_tensor *x);

/* An alias of a detached tensor or of a tracked storage starts detached, until the tape records how it was made. */
static inline void tensor_detach(mt_tensor *x) {
  x->storage->outsiders += !x->detached;
  x->detached = true;
}
/* What `detach` does: x is no longer a view of any leaf. */
static inline void tensor_begin_lineage(mt_tensor *x) {
  tensor_detach(x);
  x->lineage = ++x->storage->lineages;
}
static inline void tensor_attach(mt_tensor *x) {
  x->storage->outsiders -= x->detached;
  x->detached = false;
}

static inline mt_device *tensor_device(const mt_tensor *x) { return x->storage->device; }
static inline bool is_meta(const mt_tensor *x) { return x->storage->device->is_meta; }
static inline void *tensor_data(const mt_tensor *x) { return x->storage->data ? x->storage->data + x->offset : NULL; }
static inline int64_t tensor_dim(const mt_tensor *x, int axis) { return meta_dim(&x->meta, axis); }
static inline int64_t tensor_size(const mt_tensor *x) { return meta_size(x->context, &x->meta); }

bool tensor_contiguous(const mt_tensor *x);
/* Whether strides other than 0 may give an element two places, as only a host's own can. */
bool tensor_may_overlap_itself(const mt_tensor *x);
/* The same, counting broadcast dimensions. */
bool tensor_may_repeat_elements(const mt_tensor *x);
/* Fills a new tensor on the CPU from row-major bytes. Any byte but 0 is true. */
void set_elements(mt_tensor *x, const void *bytes);
/* Makes the strides row-major for the shape. */
void tensor_set_contiguous(mt_tensor *x);

#endif
