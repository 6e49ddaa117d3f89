/* A crew is the threads that work on one matrix together. All of them call each CREW_FN with the same arguments and get
 * the same result, and what it wrote is there for all when it returns.
 *
 * This is the crew of one, whose loops are plain and whose waits are nothing. A device with larger crews defines
 * CREW_FN and the other names in the #ifndef before it includes this. */
#ifndef MT_SCALAR_CREW_H
#define MT_SCALAR_CREW_H

#include "scalar/half.h"

#include <stdbool.h>
#include <stddef.h>

#ifndef CREW_FN
#define CREW_FN static inline

typedef struct crew crew;
#define ALONE ((crew *)NULL)

/* Shares out the indices. Loops with the same `begin` give an index to the same thread. */
#define FOR_EACH_SHARE(c, index, begin, end) for (int64_t index = ((void)(c), (begin)); (index) < (end); (index)++)
/* One inside the other, these share out a matrix's elements. */
#define FOR_EACH_ROW FOR_EACH_SHARE
#define FOR_EACH_COLUMN FOR_EACH_SHARE

CREW_FN bool crew_is_one(const crew *c) { return c == ALONE; }
/* True for one of them. */
CREW_FN bool crew_leads(const crew *c) { return c == ALONE; }
/* Returns when all have called it. */
CREW_FN void crew_wait(const crew *c) { (void)c; }
/* Waits, and gives the least that any has offered. */
CREW_FN int64_t crew_least(const crew *c, int64_t offer) {
  (void)c;
  return offer;
}
#endif

#define NO_OFFER INT64_MAX

CREW_FN bool crew_all(crew *c, bool holds) { return crew_least(c, holds ? NO_OFFER : 0) != 0; }

/* The least `choice` of those whose `rank` is least. */
CREW_FN int64_t crew_choose(crew *c, int64_t rank, int64_t choice) {
  return crew_least(c, crew_least(c, rank) == rank ? choice : NO_OFFER);
}

#endif
