/* Nearest neighbours by a k-d tree, in which each node has the smallest box around its points.
 *
 * The distance to a box is summed in the same order as that to a point, and rounding is monotonic, so it never exceeds
 * the distance that is computed for a point inside. */
#include "cpu/nearest/search.h"

#include <float.h>
#include <string.h>

#define LEAF_POINTS 24
/* Each child gets about a third of the points or more, which bounds the depth and the number of nodes. */
#define MIN_LEAF_POINTS (LEAF_POINTS / 3)
#define MAX_DEPTH 128
#define QUERIES_IN_A_RANGE 256
/* In a tree that outgrows the cache, queries are taken in the order of a grid's cells, so that each finds the nodes
 * that those before it used. */
#define MIN_POINTS_TO_ORDER 8192
#define QUERIES_ORDERED_AT_ONCE (1 << 18)
#define CELL_BITS 15
#define POINTS_BETWEEN_POLLS 65536

typedef struct node {
  int64_t begin, end;  /* of its records */
  int64_t children;    /* the first of two, or 0 for a leaf */
  int64_t least_index; /* so that copies of one point need not all be visited */
} node;

typedef struct tree {
  const search *s;
  double *records; /* for each point, its coordinates and then its index */
  node *nodes;
  double *boxes; /* for each node, the least of each coordinate and then the greatest */
  int64_t node_count;
  uint64_t pivot_state;
  neighbour *heaps; /* one for each worker */
  int64_t heap_stride;
  int64_t first_query; /* of those that are being searched for */
  int32_t *order;      /* of those, or NULL */
} tree;

/* Calls an INLINE function whose last argument is the width, so that the usual widths get code of their own. */
#define BY_WIDTH(width, function, ...) \
  ((width) == 3 ? function(__VA_ARGS__, 3) : (width) == 2 ? function(__VA_ARGS__, 2) : function(__VA_ARGS__, width))
#define EACH_AXIS _Pragma("GCC unroll 4") for

INLINE double lesser(double a, double b) { return a < b ? a : b; }
INLINE double greater(double a, double b) { return a > b ? a : b; }
INLINE bool should_stop_at(const tree *t, int64_t step) {
  return (step + 1) % POINTS_BETWEEN_POLLS == 0 && kernel_should_stop(t->s->launch);
}

/* Building */

/* Finds the node's box and its least index, and returns the box's longest axis, or `width` if it is one point. */
INLINE int measure(const tree *t, int64_t at, int width) {
  node *n = &t->nodes[at];
  double low[WIDEST_TREE + 1], high[WIDEST_TREE + 1];
  EACH_AXIS(int d = 0; d <= width; d++) low[d] = high[d] = t->records[n->begin * (width + 1) + d];
  for (int64_t i = n->begin + 1; i < n->end && !should_stop_at(t, i); i++) {
    const double *record = t->records + i * (width + 1);
    EACH_AXIS(int d = 0; d <= width; d++) low[d] = lesser(low[d], record[d]), high[d] = greater(high[d], record[d]);
  }
  n->least_index = (int64_t)low[width];
  double *box = t->boxes + at * 2 * width, longest = 0;
  int axis = width;
  EACH_AXIS(int d = 0; d < width; d++) {
    box[d] = low[d], box[width + d] = high[d];
    axis = high[d] - low[d] > longest ? d : axis;
    longest = greater(longest, high[d] - low[d]);
  }
  return axis;
}

/* Records are ordered by their coordinate along one axis, and then by their index. */
typedef struct sort_key {
  double coordinate, index;
} sort_key;

INLINE sort_key key_of(const double *record, int axis, int width) { return (sort_key){record[axis], record[width]}; }

INLINE bool comes_before(sort_key a, sort_key b) {
  return (a.coordinate < b.coordinate) | ((a.coordinate == b.coordinate) & (a.index < b.index));
}

/* Moves the records that come before the pivot to the front. Returns where they end. */
INLINE int64_t partition(const tree *t, int64_t begin, int64_t end, int axis, sort_key pivot, int width) {
  int64_t front = begin;
  for (int64_t i = begin; i < end && !should_stop_at(t, i); i++) {
    double *record = t->records + i * (width + 1), *other = t->records + front * (width + 1);
    /* Every record is swapped, since a branch here could not be predicted. */
    front += comes_before(key_of(record, axis, width), pivot);
    EACH_AXIS(int d = 0; d <= width; d++) {
      double moved = record[d];
      record[d] = other[d];
      other[d] = moved;
    }
  }
  return front;
}

/* The median of a few records that are taken at random. */
static sort_key choose_pivot(tree *t, int64_t begin, int64_t end, int axis) {
  enum { MAX_TAKEN = 31 };
  const int width = (int)t->s->width, count = end - begin > 1024 ? MAX_TAKEN : end - begin > 128 ? 9 : 3;
  sort_key sorted[MAX_TAKEN];
  for (int i = 0; i < count; i++) {
    t->pivot_state = t->pivot_state * UINT64_C(6364136223846793005) + 1;
    int64_t place = begin + (int64_t)((t->pivot_state >> 24) % (uint64_t)(end - begin));
    sort_key taken = key_of(t->records + place * (width + 1), axis, width);
    int j = i;
    for (; j > 0 && comes_before(taken, sorted[j - 1]); j--) sorted[j] = sorted[j - 1];
    sorted[j] = taken;
  }
  return sorted[count / 2];
}

/* Quickselect, which ends at any cut within the middle third. */
static int64_t cut_near_middle(tree *t, int64_t begin, int64_t end, int axis) {
  const int64_t lowest = begin + (end - begin) / 3, highest = end - (end - begin) / 3;
  for (;;) {
    int64_t cut = BY_WIDTH((int)t->s->width, partition, t, begin, end, axis, choose_pivot(t, begin, end, axis));
    if (cut >= lowest && cut <= highest) return cut;
    if (kernel_should_stop(t->s->launch)) return lowest;
    *(cut < lowest ? &begin : &end) = cut;
  }
}

static void build(tree *t, int64_t at) {
  const int axis = BY_WIDTH((int)t->s->width, measure, t, at);
  const int64_t begin = t->nodes[at].begin, end = t->nodes[at].end;
  if (end - begin <= LEAF_POINTS || (end - begin > 1024 && kernel_should_stop(t->s->launch))) return;
  const int64_t cut = cut_near_middle(t, begin, end, axis), children = t->node_count;
  t->node_count += 2;
  t->nodes[at].children = children;
  t->nodes[children] = (node){.begin = begin, .end = cut};
  t->nodes[children + 1] = (node){.begin = cut, .end = end};
  build(t, children);
  build(t, children + 1);
}

/* Searching */

INLINE double squared_distance_to_box(const tree *t, int64_t at, const double *query, int width) {
  const double *box = t->boxes + at * 2 * width;
  double square = 0;
  EACH_AXIS(int d = 0; d < width; d++) {
    double gap = lesser(greater(query[d], box[d]), box[width + d]) - query[d];
    square += gap * gap;
  }
  return square;
}

INLINE bool may_be_nearer(const node *n, double square, const neighbour *heap) {
  return square < heap->square || (square == heap->square && n->least_index < heap->index);
}

INLINE void search_leaf(const tree *t, const node *leaf, const double *query, neighbour *heap, int width) {
  for (int64_t i = leaf->begin; i < leaf->end; i++) {
    const double *record = t->records + i * (width + 1);
    double square = 0;
    EACH_AXIS(int d = 0; d < width; d++) square += (record[d] - query[d]) * (record[d] - query[d]);
    if (square > heap->square) continue;
    neighbour found = {square, (int64_t)record[width]};
    if (is_nearer(found, *heap)) replace_farthest(heap, t->s->k, found);
  }
}

/* Takes the nearer child first, and keeps the other for later. `leaves` counts those searched. False if interrupted. */
INLINE bool search_for(const tree *t, const double *query, neighbour *heap, int64_t *leaves, int width) {
  struct {
    double square;
    int64_t at;
  } later[MAX_DEPTH];
  later[0].square = 0, later[0].at = 0;
  for (int waiting = 1; waiting > 0;) {
    double square = later[--waiting].square;
    const node *n = &t->nodes[later[waiting].at];
    while (may_be_nearer(n, square, heap) && n->children != 0) {
      const int64_t left = n->children;
      const double to_left = squared_distance_to_box(t, left, query, width),
                   to_right = squared_distance_to_box(t, left + 1, query, width);
      const int64_t is_right = to_right < to_left;
      later[waiting].square = greater(to_left, to_right), later[waiting++].at = left + 1 - is_right;
      square = lesser(to_left, to_right);
      n = &t->nodes[left + is_right];
    }
    if (!may_be_nearer(n, square, heap)) continue;
    search_leaf(t, n, query, heap, width);
    if (++*leaves % 1024 == 0 && kernel_should_stop(t->s->launch)) return false;
  }
  return true;
}

/* Queries that have been reordered are read, and their results written, far apart. */
INLINE void fetch_rows(const search *s, int64_t query) {
  const int64_t size = s->single ? sizeof(float) : sizeof(double);
  __builtin_prefetch((const char *)s->queries + query * s->width * size);
  __builtin_prefetch((const char *)s->queries + ((query + 1) * s->width - 1) * size);
  __builtin_prefetch((const char *)s->launch->outputs[0].data + query * s->k * size);
  __builtin_prefetch((const int64_t *)s->launch->outputs[1].data + query * s->k);
}

static void search_range(void *argument, int64_t begin, int64_t end, int worker) {
  const tree *t = argument;
  const search *s = t->s;
  neighbour *heap = t->heaps + worker * t->heap_stride;
  int64_t leaves = 0;
  for (int64_t turn = begin; turn < end; turn++) {
    const int64_t i = t->first_query + (t->order != NULL ? t->order[turn] : turn);
    if (t->order != NULL && turn + 2 < end) fetch_rows(s, t->first_query + t->order[turn + 2]);
    double query[WIDEST_TREE] = {0};
    for (int d = 0; d < s->width; d++) query[d] = read_part(s->queries, s->single, i * s->width + d) * s->scale;
    clear_neighbours(s, heap);
    if (!BY_WIDTH((int)s->width, search_for, t, query, heap, &leaves)) return;
    write_neighbours(s, heap, i);
  }
}

/* The query's cell within the root's box, numbered along Morton's curve through the first three axes. */
static int cell_of(const tree *t, int64_t query) {
  const search *s = t->s;
  const int axes = (int)least_of(s->width, 3), bits = CELL_BITS / axes;
  int cell = 0;
  for (int d = 0; d < axes; d++) {
    const double low = t->boxes[d], length = greater(t->boxes[s->width + d] - low, DBL_MIN);
    const double part = (read_part(s->queries, s->single, query * s->width + d) * s->scale - low) / length;
    const int place = (int)lesser(greater(part, 0) * (1 << bits), (1 << bits) - 1);
    for (int bit = 0; bit < bits; bit++) cell |= (place >> bit & 1) << (bit * axes + d);
  }
  return cell;
}

/* A counting sort. `starts` has room for one more than the cells, and `cells` for the queries. */
static void order_queries(const tree *t, int32_t count, int32_t *starts, int32_t *cells) {
  memset(starts, 0, ((1 << CELL_BITS) + 1) * sizeof *starts);
  for (int32_t i = 0; i < count; i++) {
    cells[i] = cell_of(t, t->first_query + i);
    starts[cells[i] + 1]++;
  }
  for (int cell = 0; cell < 1 << CELL_BITS; cell++) starts[cell + 1] += starts[cell];
  for (int32_t i = 0; i < count; i++) t->order[starts[cells[i]]++] = i;
}

static mt_status search_all(tree *t) {
  const search *s = t->s;
  const int64_t most = least_of(s->query_count, QUERIES_ORDERED_AT_ONCE);
  if (s->point_count >= MIN_POINTS_TO_ORDER) {
    t->order = kernel_scratch(s->launch, (uint64_t)(2 * most + (1 << CELL_BITS) + 1) * sizeof *t->order);
    if (t->order == NULL) return MT_ERROR_MEMORY;
  }
  mt_status status = kernel_poll(s->launch);
  for (; t->first_query < s->query_count && status == MT_OK; t->first_query += most) {
    const int64_t count = least_of(most, s->query_count - t->first_query);
    if (t->order != NULL) order_queries(t, (int32_t)count, t->order + 2 * most, t->order + most);
    status = kernel_parallel_for(s->launch, count, QUERIES_IN_A_RANGE, search_range, t);
    if (status == MT_OK) status = kernel_poll(s->launch);
  }
  return status;
}

mt_status search_tree(const search *s) {
  const mt_launch *launch = s->launch;
  const int64_t count = s->point_count, width = s->width, most_nodes = 2 * (count / MIN_LEAF_POINTS) + 1;
  const int workers = kernel_workers(launch, s->query_count, QUERIES_IN_A_RANGE);
  /* The gap keeps the workers' heaps on cache lines of their own. */
  tree t = {.s = s, .node_count = 1, .heap_stride = s->k + 8};
  t.records = kernel_scratch(launch, (uint64_t)(count * (width + 1)) * sizeof(double));
  t.nodes = kernel_scratch(launch, (uint64_t)most_nodes * sizeof(node));
  t.boxes = kernel_scratch(launch, (uint64_t)(most_nodes * 2 * width) * sizeof(double));
  t.heaps = kernel_scratch(launch, (uint64_t)(workers * t.heap_stride) * sizeof(neighbour));
  if (t.records == NULL || t.nodes == NULL || t.boxes == NULL || t.heaps == NULL) return MT_ERROR_MEMORY;
  for (int64_t i = 0; i < count; i++) {
    if (should_stop_at(&t, i)) return kernel_poll(launch);
    double *record = t.records + i * (width + 1);
    for (int64_t d = 0; d < width; d++) record[d] = read_part(s->points, s->single, i * width + d) * s->scale;
    record[width] = (double)i;
  }
  t.nodes[0] = (node){.end = count};
  build(&t, 0);
  return search_all(&t);
}
