#include "spelling.h"

#include <string.h>

#define FUNCTION(ours, theirs) {ours, theirs, false},
#define OPTION(ours, theirs) {ours, theirs, true},
const translation translations[] = {
#include "foreign_names.def"
    {NULL, NULL, false}};

/* A name in lower case, without underscores. It is empty if the name is too long. */
typedef struct letters {
  char text[MAX_NAME_LENGTH + 1];
  int count;
} letters;

static letters letters_of(const char *name, size_t length) {
  letters result = {0};
  for (size_t i = 0; i < length && length <= MAX_NAME_LENGTH; i++) {
    if (name[i] != '_')
      result.text[result.count++] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] | ' ' : name[i]);
  }
  return result;
}

static int least(int a, int b) { return a < b ? a : b; }

/* Levenshtein's, with a swap of neighbours as one edit, by the last three rows of its table. */
static int edit_distance(const letters *a, const letters *b, int cost_of_change, int cost_of_gap) {
  const char *from = a->text, *to = b->text;
  int rows[3][MAX_NAME_LENGTH + 1] = {{0}};
  for (int i = 0; i <= a->count; i++) rows[0][i] = i * cost_of_gap;
  for (int done = 0; done < b->count; done++) {
    const int *above = rows[done % 3];
    int *row = rows[(done + 1) % 3];
    row[0] = (done + 1) * cost_of_gap;
    for (int i = 1; i <= a->count; i++) {
      int changed = above[i - 1] + (from[i - 1] != to[done] ? cost_of_change : 0);
      row[i] = least(changed, least(above[i], row[i - 1]) + cost_of_gap);
      bool swapped = i > 1 && done > 0 && from[i - 1] == to[done - 1] && from[i - 2] == to[done];
      if (swapped) row[i] = least(row[i], rows[(done - 1) % 3][i - 2] + 1);
    }
  }
  return rows[b->count % 3][a->count];
}

/* One changed letter turns a short word into another, as it does dot into det. So three letters may only be swapped,
 * four may gain or lose one, six may have one changed, and it takes ten to allow two edits. */
int slip_between(const char *typed, const char *name) {
  letters a = letters_of(typed, strlen(typed)), b = letters_of(name, strlen(name));
  if (a.count == 0 || b.count == 0) return NO_SLIP;
  int edits = edit_distance(&a, &b, a.count > 5 ? 1 : 2, a.count > 3 ? 1 : 2);
  return edits <= (a.count >= 10 ? 2 : 1) ? edits : NO_SLIP;
}

const char *nearest_name(const char *typed, const char *const *names) {
  const char *nearest = NULL;
  for (int fewest = NO_SLIP; *names != NULL; names++) {
    int edits = slip_between(typed, *names);
    if (edits == NO_SLIP || edits > fewest || (edits == fewest && strcmp(*names, nearest) > 0)) continue;
    nearest = *names;
    fewest = edits;
  }
  return nearest;
}

static bool translates(const translation *line, const char *typed) {
  letters wanted = letters_of(typed, strlen(typed));
  for (const char *word = line->theirs; *word != '\0'; word += strspn(word, " ")) {
    size_t length = strcspn(word, " ");
    if (strcmp(wanted.text, letters_of(word, length).text) == 0) return true;
    word += length;
  }
  return false;
}

const char *our_function(const char *theirs) {
  for (const translation *line = translations; line->ours != NULL; line++) {
    if (!line->is_option && translates(line, theirs)) return line->ours;
  }
  return NULL;
}

const char *meant_option(const char *typed, const char *const *options) {
  for (const translation *line = translations; line->ours != NULL; line++) {
    for (const char *const *option = options; line->is_option && *option != NULL; option++) {
      if (strcmp(*option, line->ours) == 0 && translates(line, typed)) return *option;
    }
  }
  const char *nearest = nearest_name(typed, options);
  /* Among so few names, one edit is a slip even in a short one. */
  letters a = letters_of(typed, strlen(typed));
  for (; nearest == NULL && a.count >= 3 && *options != NULL; options++) {
    letters b = letters_of(*options, strlen(*options));
    if (edit_distance(&a, &b, 1, 1) <= 1) nearest = *options;
  }
  return nearest;
}
