/* Running a part of a script in a child process and against the clock, so that a crash or a hang has a name. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/* Of the processor's time, so that a busy machine changes nothing. */
#define TICK_MICROSECONDS 4000
#define TICKS_TO_HEED (2000000 / TICK_MICROSECONDS)
#define EXIT_HUNG 124

typedef struct watch {
  mt_context *cx;
  volatile sig_atomic_t ticks_left;
  char activity[1000];
} watch;

/* A child shares it with its parent. */
static watch *shared;

static void on_tick(int signal_number) {
  (void)signal_number;
  if (--shared->ticks_left <= 0) mt_interrupt(shared->cx, true);
  if (shared->ticks_left < -TICKS_TO_HEED) _exit(EXIT_HUNG);
}

/* begin(activity, seconds): the engine is interrupted after that long, and the process ends if that goes unheeded. */
static int begin(lua_State *L) {
  (void)snprintf(shared->activity, sizeof shared->activity, "%s", luaL_checkstring(L, 1));
  shared->ticks_left = 1 + (int)(luaL_checknumber(L, 2) * 1e6 / TICK_MICROSECONDS);
  mt_interrupt(shared->cx, false);
  return 0;
}

static _Noreturn void be_the_child(lua_State *L) {
  struct itimerval often = {{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}};
  shared->ticks_left = TICKS_TO_HEED;
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_PROF, &often, NULL);
  bool raised = lua_pcall(L, 0, 0, 0) != LUA_OK;
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
  if (raised) (void)fprintf(stderr, "%s\n", error_text(L));
  finish(L, !raised);
}

/* isolate(fn): nothing if it returns and leaks nothing; else the last activity, and what became of it. */
static int isolate(lua_State *L) {
  lua_settop(L, 1);
  (void)fflush(NULL);
  pid_t child = fork();
  if (child == 0) be_the_child(L);
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return luaL_error(L, "cannot start a process");
  if (status == 0) return 0;
  lua_pushstring(L, shared->activity);
  lua_pushstring(L, WIFSIGNALED(status) ? "crashed" : WEXITSTATUS(status) == EXIT_HUNG ? "hung" : "failed");
  return 2;
}

void open_watch(lua_State *L) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) luaL_error(L, "cannot share memory");
  shared->cx = mt_lua_context(L);
  luaL_setfuncs(L, (luaL_Reg[]){{"begin", begin}, {"isolate", isolate}, {0}}, 0);
}
