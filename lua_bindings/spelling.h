/* Finding the name that was meant by a misspelt one, or by another library's. Lists of names end with NULL. A
 * far-fetched guess is worse than none, so each of these may find nothing. */
#ifndef MT_LUA_SPELLING_H
#define MT_LUA_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* A longer string is not taken for a name. */
#define MAX_NAME_LENGTH 40
#define NO_SLIP 1000

/* The insertions, deletions, changes and swaps of neighbours between two names, if they are as few as a slip of the
 * fingers makes, and otherwise NO_SLIP. Case and underscores do not count. */
int slip_between(const char *typed, const char *name);
/* The closest that is a slip away, or NULL. Of equally close ones it is the first in the alphabet. */
const char *nearest_name(const char *typed, const char *const *names);
/* One of a function's options that was meant, or NULL. */
const char *meant_option(const char *typed, const char *const *options);

/* A line of foreign_names.def. The list of them ends with an `ours` of NULL. */
typedef struct translation {
  const char *ours, *theirs;
  bool is_option;
} translation;
extern const translation translations[];
/* Our name for another library's function, as `help` takes it, or NULL. */
const char *our_function(const char *theirs);

#endif
