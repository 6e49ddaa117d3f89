#include "spelling.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Levenshtein's, with a swap of neighbours as one edit, by the last three rows of its table. */
size_t edit_distance(const char *from, const char *to) {
  size_t rows[3][LONGEST_NAME + 1];
  size_t length = strlen(from);
  if (length > LONGEST_NAME) return SIZE_MAX;
  size_t done = 0;
  for (size_t i = 0; i <= length; i++) rows[0][i] = i;
  for (; to[done] != '\0'; done++) {
    const size_t *above = rows[done % 3];
    size_t *row = rows[(done + 1) % 3];
    row[0] = done + 1;
    for (size_t i = 1; i <= length; i++) {
      row[i] = least(above[i - 1] + (from[i - 1] != to[done]), least(above[i], row[i - 1]) + 1);
      bool swapped = i > 1 && done > 0 && from[i - 1] == to[done - 1] && from[i - 2] == to[done];
      if (swapped) row[i] = least(row[i], rows[(done - 1) % 3][i - 2] + 1);
    }
  }
  return rows[done % 3][length];
}

const char *nearest_within(const char *name, const char *const *names, size_t most_edits) {
  const char *nearest = NULL;
  for (; *names != NULL; names++) {
    size_t distance = edit_distance(name, *names);
    if (distance > most_edits || (nearest != NULL && distance == most_edits)) continue;
    nearest = *names;
    most_edits = distance;
  }
  return nearest;
}

/* One edit in three letters, since two turn any short word into another. */
const char *nearest_name(const char *name, const char *const *names) {
  return nearest_within(name, names, (strlen(name) + 1) / 3);
}
