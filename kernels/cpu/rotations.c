/* Conversions between the forms of a rotation, in float64. Their definitions are in engine/composite/rotations.c. */
#include "scalar/rotations.h"

#include "cpu/cpu.h"

#include <math.h>

#define GRAIN 4096

typedef void conversion(const double *from, double *to);

INLINE void quaternion_to_matrix(const double *q, double *cells) {
#pragma GCC unroll 3
  for (int i = 0; i < 3; i++) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    const double symmetric = 2 * q[j] * q[k], skew = 2 * q[i] * q[3];
    cells[3 * i + i] = 1 - (2 * q[j] * q[j] + 2 * q[k] * q[k]);
    cells[3 * k + j] = symmetric + skew;
    cells[3 * j + k] = symmetric - skew;
  }
}

static double half_angle_series(const double *coefficients, double square) {
  double sum = 0;
  for (int i = HALF_ANGLE_TERMS - 1; i >= 0; i--) sum = sum * square + coefficients[i];
  return sum;
}

INLINE void rotation_vector_to_quaternion(const double *v, double *q) {
  const double square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2], scale = isinf(square) ? SHORTENING_OF_FLOAT64 : 1;
  const double x = v[0] * scale, y = v[1] * scale, z = v[2] * scale;
  double factor;
  if (square < SMALL_SQUARE) {
    factor = half_angle_series(half_angle_sines, square);
    q[3] = half_angle_series(half_angle_cosines, square);
  } else {
    const double length = sqrt(x * x + y * y + z * z), half = length * (0.5 / scale);
    factor = sin(half) / length;
    q[3] = cos(half);
  }
  q[0] = x * factor, q[1] = y * factor, q[2] = z * factor;
}

INLINE void convert_range(const mt_launch *launch, int64_t begin, int64_t end, conversion *convert, int inputs,
                          int outputs) {
  const bool single = is_single(launch->dtype);
  for (int64_t item = begin; item < end; item++) {
    double from[4], to[9];
#pragma GCC unroll 4
    for (int i = 0; i < inputs; i++) from[i] = read_part(launch->inputs->data, single, item * inputs + i);
    convert(from, to);
#pragma GCC unroll 9
    for (int i = 0; i < outputs; i++) write_part(launch->outputs->data, single, item * outputs + i, to[i]);
  }
}

static void make_matrices(void *launch, int64_t begin, int64_t end, int worker) {
  (void)worker;
  convert_range(launch, begin, end, quaternion_to_matrix, 4, 9);
}

static void make_quaternions(void *launch, int64_t begin, int64_t end, int worker) {
  (void)worker;
  convert_range(launch, begin, end, rotation_vector_to_quaternion, 3, 4);
}

static mt_status run_rotation_matrices(const mt_launch *launch) {
  return kernel_parallel_for(launch, launch->outputs->shape[0], 4 * GRAIN, make_matrices, (void *)launch);
}

static mt_status run_rotvec_quaternions(const mt_launch *launch) {
  return kernel_parallel_for(launch, launch->outputs->shape[0], GRAIN, make_quaternions, (void *)launch);
}

const mt_kernel rotations_kernels[] = {
    {"rotation_matrices", run_rotation_matrices, MT_FLOATS & ~MT_HALVES, 0, NULL},
    {"rotvec_quaternions", run_rotvec_quaternions, MT_FLOATS & ~MT_HALVES, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
