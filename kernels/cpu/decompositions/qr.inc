/* QR by Householder reflections. `left` holds q, and `right` the taus. */

static void lapack_reflect(const problem *p, scalar *taus, scalar *work, lapack_int work_size) {
  lapack_int m = (lapack_int)p->m;
  p->blas->LAPACK(dgeqrf, zgeqrf)(LAPACK_COL_MAJOR, m, (lapack_int)p->n, p->a, m, taus, work, work_size);
}

static void lapack_multiply_reflections(const problem *p, scalar *work, lapack_int work_size) {
  lapack_int m = (lapack_int)p->m, columns = (lapack_int)columns_of_q(p), k = (lapack_int)p->k;
  p->blas->LAPACK(dorgqr, zungqr)(LAPACK_COL_MAJOR, m, columns, k, p->left, m, p->right, work, work_size);
}

static room measure_qr(const problem *p) {
  scalar sizes[2] = {0, 0};
  if (p->blas != NULL) {
    lapack_reflect(p, p->right, &sizes[0], -1);
    lapack_multiply_reflections(p, &sizes[1], -1);
  }
  return (room){
      .left = p->m * columns_of_q(p), .right = p->k, .work = (int64_t)larger(creal(sizes[0]), creal(sizes[1]))};
}

/* Leaves r on and above the diagonal of the copy, and the reflections below it. */
static void reflect_to_triangle(const problem *p, scalar *taus) {
  if (p->blas != NULL) {
    lapack_reflect(p, taus, p->work, (lapack_int)p->room.work);
    return;
  }
  int64_t m = p->m;
  for (int64_t j = 0; j < p->k; j++) {
    scalar *v = (scalar *)p->a + j * m + j;
    taus[j] = make_reflection(p->launch, v, m - j);
    if (j + 1 < p->n) reflect_columns(p->launch, v + m, m, m - j, p->n - j - 1, v, conjugate(taus[j]));
  }
}

static bool solve_qr(const problem *p) {
  scalar *a = p->a, *q = p->left, *taus = p->right;
  int64_t m = p->m;
  reflect_to_triangle(p, taus);
  if (p->blas != NULL) {
    copy_scalars(p->launch, q, a, m * p->k);
    if (kernel_should_stop(p->launch)) return false;
    lapack_multiply_reflections(p, p->work, (lapack_int)p->room.work);
  } else {
    multiply_reflections(p->launch, q, m, columns_of_q(p), a, taus, p->k, 0);
  }
  write_result(p, 0, by_columns(q, m));
  write_upper_triangle(p, 1);
  return true;
}
