/* A frame loop that lends its transforms to a script that it does not trust. The script inverts them in place, and
 * after the first frame neither it nor the engine allocates. docs/embedding.md walks through this file. */
#include <lauxlib.h>
#include <lualib.h>
#include <math.h>
#include <moontensor/lua.h>
#include <stdio.h>
#include <stdlib.h>

enum { OBJECTS = 10000, FRAMES = 60, FLATTENED_OBJECT = 1234, FLATTENED_FRAME = 30 };
#define TENSOR_LIMIT ((size_t)16 << 20)
#define LUA_LIMIT ((size_t)4 << 20)

static const char script[] = "local transforms, status = ...\n"
                             "local places = { out = transforms, status = status }\n"
                             "return function() mt.linalg.inv_ex(transforms, places) end";

typedef struct host {
  float transforms[OBJECTS][4][4];
  int32_t status[OBJECTS];
  mt_context *context;
  mt_tensor *lent[2];
  size_t lua_bytes;
  long allocations; /* the engine's and Lua's */
} host;

static void *allocate(void *user, size_t bytes, size_t alignment) {
  ((host *)user)->allocations++;
  return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

static void release(void *user, void *memory, size_t bytes) {
  (void)user;
  (void)bytes;
  free(memory);
}

/* The engine's memory limit does not cover Lua's heap, so Lua's allocator has its own limit. */
static void *allocate_for_lua(void *user, void *memory, size_t old_bytes, size_t bytes) {
  host *h = user;
  size_t others = h->lua_bytes - (memory != NULL ? old_bytes : 0);
  void *moved = NULL;
  if (bytes == 0) {
    free(memory);
  } else {
    moved = bytes <= LUA_LIMIT - others ? realloc(memory, bytes) : NULL;
    if (moved == NULL) return NULL;
    h->allocations++;
  }
  h->lua_bytes = others + bytes;
  return moved;
}

static void lend(lua_State *L, host *h, mt_loan loan, mt_tensor **tensor) {
  loan.size = sizeof loan;
  if (mt_tensor_lend(h->context, &loan, tensor) != MT_OK) luaL_error(L, "%s", mt_error_message(h->context));
  mt_lua_push(L, *tensor);
}

/* Runs under lua_pcall, and returns the script's per-frame function. The script's only globals are `mt` and `math`. */
static int load_script(lua_State *L) {
  host *h = lua_touserdata(L, 1);
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, 1);
  mt_lua_open(L, h->context, MT_LUA_NO_FILES);
  lua_setglobal(L, "mt");
  if (luaL_loadbufferx(L, script, sizeof script - 1, "=script", "t") != LUA_OK) return lua_error(L);
  const int64_t shape[] = {OBJECTS, 4, 4};
  lend(L, h, (mt_loan){.data = h->transforms, .dtype = MT_FLOAT32, .ndim = 3, .shape = shape}, &h->lent[0]);
  lend(L, h, (mt_loan){.data = h->status, .dtype = MT_INT32, .ndim = 1, .shape = shape}, &h->lent[1]);
  lua_call(L, 2, 1);
  return 1;
}

/* Each object is scaled and turned about z, and stands at (i, frame, 0). */
static void animate(host *h, int frame) {
  for (int i = 0; i < OBJECTS; i++) {
    float scale = i == FLATTENED_OBJECT && frame == FLATTENED_FRAME ? 0 : 2;
    float c = scale * cosf((float)(i + frame)), s = scale * sinf((float)(i + frame));
    const float rows[4][4] = {{c, -s, 0, (float)i}, {s, c, 0, (float)frame}, {0, 0, scale, 0}, {0, 0, 0, 1}};
    for (int j = 0; j < 16; j++) h->transforms[i][j / 4][j % 4] = rows[j / 4][j % 4];
  }
}

/* Counts the correct inverses, which are those that map their object's position back to the origin. */
static int count_inverted(const host *h, int frame) {
  int count = 0;
  for (int i = 0; i < OBJECTS; i++) {
    const float *row = h->transforms[i][0];
    if (h->status[i] != 0) {
      printf("frame %d: transform %d is singular\n", frame, i);
    } else {
      count += fabsf(row[0] * (float)i + row[1] * (float)frame + row[3]) < 0.01F;
    }
  }
  return count;
}

static bool call(lua_State *L, int arguments, int results) {
  if (lua_pcall(L, arguments, results, 0) == LUA_OK) return true;
  (void)fprintf(stderr, "%s\n", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the script failed");
  return false;
}

static bool run(lua_State *L, host *h) {
  lua_pushcfunction(L, load_script);
  lua_pushlightuserdata(L, h);
  if (!call(L, 1, 1)) return false;
  int inverted = 0;
  for (int frame = 1; frame <= FRAMES; frame++) {
    animate(h, frame);
    lua_pushvalue(L, -1);
    if (!call(L, 0, 0)) return false;
    inverted += count_inverted(h, frame);
    if (frame == 1) h->allocations = 0;
  }
  printf("%d transforms inverted, with %ld allocations after the first frame\n", inverted, h->allocations);
  return true;
}

int main(void) {
  static host h;
  char message[MT_MESSAGE_SIZE] = "not enough memory for Lua";
  mt_config config = {.size = sizeof config,
                      .user = &h,
                      .allocate = allocate,
                      .release = release,
                      .memory_limit = TENSOR_LIMIT,
                      .thread_count = 2};
  h.context = mt_context_new(&config, message);
  lua_State *L = h.context != NULL ? lua_newstate(allocate_for_lua, &h) : NULL;
  if (L == NULL) (void)fprintf(stderr, "%s\n", message);
  bool done = L != NULL && run(L, &h);

  /* From here on the script cannot reach the buffers, even from a finalizer. */
  for (int i = 0; i < 2; i++) {
    (void)mt_tensor_take_back(h.lent[i]);
    mt_tensor_release(h.lent[i]);
  }
  if (L != NULL) lua_close(L);
  mt_context_release(h.context);
  return !done;
}
