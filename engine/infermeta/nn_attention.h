/* What attention's infermeta, definition and gradient share. */
#ifndef MT_INFERMETA_NN_ATTENTION_H
#define MT_INFERMETA_NN_ATTENTION_H

#include "ops/value.h"

typedef struct attention_shapes {
  mt_meta batch;     /* the result's dimensions before its last two. The last of them, if any, counts the heads */
  int64_t key_heads; /* of k and v together. It divides the heads */
  int64_t queries, keys, width, value_width;
} attention_shapes;

/* Fails the context unless the operands fit together. `mask` may be NULL. */
attention_shapes check_attention(mt_context *cx, const mt_meta *q, const mt_meta *k, const mt_meta *v,
                                 const mt_meta *mask);

/* The shape of a matrix for each head of the batch. */
mt_meta matrices_by_head(mt_context *cx, const attention_shapes *shapes, int64_t rows, int64_t columns);

/* What the argument `scale` stands for. */
double attention_scale(mt_value scale, int64_t width);

#endif
