/* What hosts and device plug-ins both need. The numbers of these enumerations never change. */
#ifndef MOONTENSOR_TYPES_H
#define MOONTENSOR_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MT_VERSION "0.2.0"
#define MT_MAX_DIMS 16

#if defined(_WIN32)
#define MT_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define MT_EXPORT __attribute__((visibility("default")))
#else
#define MT_EXPORT
#endif

/* To gcc on Windows, `printf` means the formats of Microsoft's old C library. The others lack `gnu_printf`. */
#if defined(__clang__) || defined(__CUDACC__)
#define MT_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#elif defined(__GNUC__)
#define MT_PRINTF(format_index, first_index) __attribute__((format(gnu_printf, format_index, first_index)))
#else
#define MT_PRINTF(format_index, first_index)
#endif

typedef enum mt_status {
  MT_OK = 0,
  MT_ERROR_ARGUMENT = 1, /* found before anything was written */
  MT_ERROR_DATA = 2,     /* found in the elements: a singular matrix, a division by zero */
  MT_ERROR_MEMORY = 3,
  MT_ERROR_DEVICE = 4,
  MT_ERROR_FILE = 5,
  MT_ERROR_INTERRUPTED = 6
} mt_status;

/* A bool is one byte, 0 or 1. A complex number is its real part followed by its imaginary part. */
typedef enum mt_dtype {
  MT_BOOL = 0,
  MT_INT8 = 1,
  MT_INT16 = 2,
  MT_INT32 = 3,
  MT_INT64 = 4,
  MT_UINT8 = 5,
  MT_UINT16 = 6,
  MT_UINT32 = 7,
  MT_UINT64 = 8,
  MT_FLOAT16 = 9,
  MT_BFLOAT16 = 10,
  MT_FLOAT32 = 11,
  MT_FLOAT64 = 12,
  MT_COMPLEX64 = 13,
  MT_COMPLEX128 = 14
} mt_dtype;

/* Sets of dtypes, one bit for each. */
#define MT_DTYPE_BIT(dtype) (UINT32_C(1) << (dtype))
#define MT_BOOLS UINT32_C(0x0001)
#define MT_SIGNED_INTEGERS UINT32_C(0x001e)
#define MT_UNSIGNED_INTEGERS UINT32_C(0x01e0)
#define MT_HALVES UINT32_C(0x0600)
#define MT_FLOATS UINT32_C(0x1e00) /* the real ones, halves included */
#define MT_COMPLEXES UINT32_C(0x6000)
#define MT_INTEGERS (MT_SIGNED_INTEGERS | MT_UNSIGNED_INTEGERS)
#define MT_INEXACTS (MT_FLOATS | MT_COMPLEXES)
#define MT_REALS (MT_INTEGERS | MT_FLOATS)
#define MT_NUMBERS (MT_REALS | MT_COMPLEXES)
#define MT_ALL_DTYPES (MT_BOOLS | MT_NUMBERS)

/* The bytes of one element. */
static inline size_t mt_dtype_size(mt_dtype dtype) {
  static const unsigned char sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[dtype];
}

#endif
