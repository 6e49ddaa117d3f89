/* Finding the name that a misspelt one was meant to be. Lists of names end with NULL. */
#ifndef MT_LUA_SPELLING_H
#define MT_LUA_SPELLING_H

#include <stddef.h>

/* A longer string is not taken for a name. */
#define LONGEST_NAME 40

/* The fewest insertions, deletions, changes and swaps of neighbours that turn one string into the other; SIZE_MAX if
 * `from` is too long for a name. */
size_t edit_distance(const char *from, const char *to);
/* The first of the closest, or NULL if none is within so many edits. */
const char *nearest_within(const char *name, const char *const *names, size_t most_edits);
/* The same, within as many edits as a slip would make. */
const char *nearest_name(const char *name, const char *const *names);

#endif
