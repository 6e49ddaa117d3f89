/* The random stream's words, many blocks at a time. See scalar/random.h. */
#include "cpu/simd/distributions/draws.h"

#include "cpu/simd/wide_product.h"

/* Narrower vectors are no quicker than the scalar multiplier, which gives both halves of a product at once. */
#if defined(HAS_WIDE_PRODUCTS) && VECTOR_BYTES == 64
/* Each round waits for the one before, so this many vectors of blocks go through them side by side. */
#define CHAINS 2
#define WORDS_AT_ONCE (CHAINS * LANES * RANDOM_BLOCK)

INLINE void make_blocks_in_lanes(random_draw draw, uint64_t block, uint64_t attempt, bool by_attempts,
                                 uint64_t *words) {
  const word_lanes none = {0};
  word_lanes x[CHAINS][RANDOM_BLOCK];
  UNROLLED for (int c = 0; c < CHAINS; c++) {
    const word_lanes steps = (word_lanes){0, 1, 2, 3, 4, 5, 6, 7} + (uint64_t)c * LANES;
    x[c][0] = block + (by_attempts ? none : steps), x[c][1] = draw.number + none;
    x[c][2] = attempt + (by_attempts ? steps : none), x[c][3] = none;
  }
  for (uint64_t number = 0; number < PHILOX_ROUNDS; number++) {
    UNROLLED for (int c = 0; c < CHAINS; c++) {
      word_lanes first_high, second_high;
      const word_lanes first_low = wide_product(x[c][0], PHILOX_FIRST_MULTIPLIER, &first_high);
      const word_lanes second_low = wide_product(x[c][2], PHILOX_SECOND_MULTIPLIER, &second_high);
      x[c][0] = second_high ^ x[c][1] ^ (draw.seed + number * PHILOX_FIRST_KEY_STEP), x[c][1] = second_low;
      x[c][2] = first_high ^ x[c][3] ^ (number * PHILOX_SECOND_KEY_STEP), x[c][3] = first_low;
    }
  }
  UNROLLED for (int c = 0; c < CHAINS; c++) {
#define ZIP(a, b, i) __builtin_shufflevector(a, b, i, (i) + 8, (i) + 1, (i) + 9, (i) + 2, (i) + 10, (i) + 3, (i) + 11)
    const word_lanes evens[2] = {ZIP(x[c][0], x[c][2], 0), ZIP(x[c][0], x[c][2], 4)};
    const word_lanes odds[2] = {ZIP(x[c][1], x[c][3], 0), ZIP(x[c][1], x[c][3], 4)};
    UNROLLED for (int half = 0; half < 2; half++, words += 2 * LANES) {
      store_floats(words, (floats)ZIP(evens[half], odds[half], 0));
      store_floats(words + LANES, (floats)ZIP(evens[half], odds[half], 4));
    }
  }
}
#endif

void make_words(random_draw draw, uint64_t block, uint64_t attempt, bool by_attempts, uint64_t *words, int count) {
  int i = 0;
#ifdef WORDS_AT_ONCE
  for (; i + WORDS_AT_ONCE <= count; i += WORDS_AT_ONCE) {
    make_blocks_in_lanes(draw, block, attempt, by_attempts, words + i);
    block += by_attempts ? 0 : CHAINS * LANES, attempt += by_attempts ? CHAINS * LANES : 0;
  }
#endif
  for (; i < count; i += RANDOM_BLOCK, block += !by_attempts, attempt += by_attempts) {
    random_words made = random_block(draw, block, attempt);
    words[i] = made.v[0], words[i + 1] = made.v[1], words[i + 2] = made.v[2], words[i + 3] = made.v[3];
  }
}
