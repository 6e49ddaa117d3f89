/* All that Moontensor asks of the operating system. posix/ implements it for Linux, macOS and Emscripten, and windows/
 * for Windows. No code outside this folder knows which it runs on.
 *
 * Paths are UTF-8, and errors are errno values, on every system. Nothing here uses a context, prints or exits. */
#ifndef MT_SYSTEM_H
#define MT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The bytes of the longest path, with its zero. */
#define SYSTEM_PATH_SIZE 4096

/* SYSTEM_LIBRARY("zip", "4") is the file name of a shared library with that major version, and SYSTEM_ANY_LIBRARY the
 * name without a version. A module is a library that exists only to be loaded, such as a device plug-in. */
#if defined(_WIN32)
#define SYSTEM_LIBRARY(name, version) "lib" name "-" version ".dll"
#define SYSTEM_ANY_LIBRARY(name) "lib" name ".dll"
#define SYSTEM_MODULE_SUFFIX ".dll"
#define SYSTEM_PATH_LIST_SEPARATOR ";"
#define SYSTEM_HOME_VARIABLE "USERPROFILE"
/* Any user may make a folder at the root of a drive, so code must not be loaded from a path such as /usr/local/lib. */
#define SYSTEM_PROTECTS_INSTALLATION_FOLDERS false
#else
#if defined(__APPLE__)
#define SYSTEM_LIBRARY(name, version) "lib" name "." version ".dylib"
#define SYSTEM_ANY_LIBRARY(name) "lib" name ".dylib"
#else
#define SYSTEM_LIBRARY(name, version) "lib" name ".so." version
#define SYSTEM_ANY_LIBRARY(name) "lib" name ".so"
#endif
#define SYSTEM_MODULE_SUFFIX ".so"
#define SYSTEM_PATH_LIST_SEPARATOR ":"
#define SYSTEM_HOME_VARIABLE "HOME"
#define SYSTEM_PROTECTS_INSTALLATION_FOLDERS true
#endif

/* Files */

typedef intptr_t system_file;

/* `problem` is NULL for success, or else words for the user such as "cannot open". `number` is the errno value that
 * caused it, or 0 if the words say it all. */
typedef struct system_error {
  const char *problem;
  int number;
} system_error;

typedef enum system_path_kind {
  SYSTEM_PATH_ABSENT,
  SYSTEM_PATH_UNREACHABLE, /* a broken link, or a path that the system will not tell about */
  SYSTEM_PATH_REGULAR,
  SYSTEM_PATH_SPECIAL /* a folder, a device or a pipe */
} system_path_kind;

system_path_kind system_path_kind_of(const char *path);
/* The length of the path's folder, with its last separator. The file's own name starts there. */
size_t system_folder_length(const char *path);
/* The absolute path of what exists, with no link, "." or ".." in it, and "/" between its names on every system. It
 * gives 0 or an errno value. */
int system_real_path(const char *path, char real[SYSTEM_PATH_SIZE]);
/* What an errno value means. The result is `room`, or a constant string. */
const char *system_error_text(int number, char *room, size_t size);

/* Opens a regular file for reading, and refuses anything else without waiting. After a failure nothing is open. */
system_error system_file_open(const char *path, system_file *file, uint64_t *size);
void system_file_close(system_file file);
/* These give the number of bytes moved, which may be fewer than asked, or else a negated errno value. */
int64_t system_file_read(system_file file, void *to, size_t bytes, uint64_t offset);
int64_t system_file_write(system_file file, const void *from, size_t bytes, uint64_t offset);
/* Maps the first `bytes` of a file for reading, and gives 0 or an errno value. The file may then be closed. */
int system_file_map(system_file file, uint64_t bytes, void **data);
void system_file_unmap(void *data, size_t bytes);

/* An atomic save: a new file beside the target, which takes the target's name once all of it is on the disk. A link
 * stays a link, and a file keeps its permissions. */
typedef struct system_replacement {
  system_file file; /* to write to */
  char target[SYSTEM_PATH_SIZE], temporary[SYSTEM_PATH_SIZE + 64];
} system_replacement;

/* A replacement that has begun must be either committed or abandoned. A commit that fails abandons it. */
system_error system_replacement_begin(const char *path, system_replacement *replacement);
system_error system_replacement_commit(system_replacement *replacement);
void system_replacement_abandon(system_replacement *replacement);

/* Shared libraries. The functions that give a pointer give NULL on failure. */

typedef enum system_loading {
  SYSTEM_LOAD_BY_NAME,       /* from the folders that the system searches */
  SYSTEM_LOAD_FOR_GOOD,      /* the same, and closing it does not unload it */
  SYSTEM_LOAD_IF_IN_PROCESS, /* only if it is loaded already */
  SYSTEM_LOAD_BY_PATH        /* that very file, even if the path names no folder */
} system_loading;

void *system_library_open(const char *name, system_loading how);
void system_library_close(void *library);
void *system_library_symbol(void *library, const char *name);
/* A symbol that the process offers to every library that it loads. */
void *system_global_symbol(const char *name);
/* A symbol of the library or program that holds the address. It tells apart two libraries with the same functions on
 * Windows, where each import names its library. Elsewhere the first to load serves all, and this gives NULL. */
void *system_symbol_beside(const void *address, const char *name);
/* Why this thread's last call of the functions above failed. The result is `room`. */
const char *system_library_error(char *room, size_t size);
/* The folder of the module or executable that holds this code, without its last separator. */
bool system_own_folder(char folder[SYSTEM_PATH_SIZE]);

/* Memory */

/* Gives NULL on failure. Large blocks are in huge pages where the system has them. */
void *system_allocate(size_t bytes, size_t alignment);
void system_release(void *memory, size_t bytes);
/* Whether that much address space could be taken now. */
bool system_can_map(size_t bytes);
/* The process's resident memory, or SIZE_MAX if the system does not tell. */
size_t system_resident_bytes(void);
/* Has the C library give the pages of freed blocks back to the system, if it keeps any. */
void system_return_free_pages(void);

/* Threads. A build without them starts none and counts one processor. Its locks still work, for a host's threads. */

#if defined(MOONTENSOR_NO_THREADS)
typedef _Atomic bool system_lock;
typedef char system_condition;
typedef _Atomic int system_once;
typedef char system_thread;
#define SYSTEM_LOCK_INITIALIZER false
#define SYSTEM_CONDITION_INITIALIZER 0
#define SYSTEM_ONCE_INITIALIZER 0
#elif defined(_WIN32)
/* SRWLOCK, CONDITION_VARIABLE and INIT_ONCE are each one pointer. Saying so keeps windows.h's macros from our code. */
typedef void *system_lock, *system_condition, *system_once;
typedef struct system_thread {
  void *handle, *(*run)(void *), *argument;
} system_thread;
#define SYSTEM_LOCK_INITIALIZER NULL
#define SYSTEM_CONDITION_INITIALIZER NULL
#define SYSTEM_ONCE_INITIALIZER NULL
#else
#include <pthread.h>
typedef pthread_mutex_t system_lock;
typedef pthread_cond_t system_condition;
typedef pthread_once_t system_once;
typedef pthread_t system_thread;
#define SYSTEM_LOCK_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define SYSTEM_CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER
#define SYSTEM_ONCE_INITIALIZER PTHREAD_ONCE_INIT
#endif

void system_lock_create(system_lock *lock);
void system_lock_destroy(system_lock *lock);
void system_lock_acquire(system_lock *lock);
void system_lock_release(system_lock *lock);
void system_condition_create(system_condition *condition);
void system_condition_destroy(system_condition *condition);
/* It may return before the condition is signalled. */
void system_condition_wait(system_condition *condition, system_lock *lock);
void system_condition_wake_all(system_condition *condition);
void system_call_once(system_once *once, void (*function)(void));

/* `thread` must stay in place until it is joined. A stack of 0 bytes is the default one. The thread blocks all signals,
 * which belong to the host's threads. */
bool system_thread_start(system_thread *thread, size_t stack_bytes, void *(*run)(void *), void *argument);
void system_thread_join(system_thread *thread);
void system_thread_yield(void);
/* 0 if the system does not tell. */
size_t system_default_stack_bytes(void);
/* As pthread_atfork. Where there is no fork it succeeds, and the functions are never called. */
bool system_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
/* The processors that this process may use, within its container's share. It is at least 1. */
int system_processor_count(void);

/* The processors that a thread may run on. */
typedef struct system_affinity {
  uint64_t mask[16];
} system_affinity;

/* Saves the calling thread's, and gives their number; 0 where a thread's affinity cannot be changed. */
int system_affinity_save(system_affinity *saved);
void system_affinity_restore(const system_affinity *saved);
/* Binds the calling thread to the processor that it is on. */
bool system_affinity_narrow(void);
/* The processor that the calling thread is on, or -1 if the system does not tell. */
int system_current_processor(void);
/* Moves the calling thread off that processor, if it may use at least `least` of them and has no seccomp filter. It
 * keeps its affinity. */
void system_leave_processor(int processor, int least);

/* The process */

/* It differs in a child of fork. */
int64_t system_process_id(void);
/* From some fixed moment. They never go back. */
int64_t system_nanoseconds(void);
/* Fills at most 256 bytes without waiting, or gives false. */
bool system_random_bytes(void *to, size_t bytes);
/* An environment variable that names code to load. The result is the environment's own string, or `room`. It is NULL if
 * the variable is unset, or if the process has more rights than the user who started it. */
const char *system_trusted_variable(const char *name, char *room, size_t size);
bool system_has_nvidia_driver(void);

/* Terminals */

enum { SYSTEM_STDIN, SYSTEM_STDOUT, SYSTEM_STDERR };

int system_descriptor_of(FILE *stream);
bool system_is_terminal(int descriptor);
/* 0 if it does not tell. */
int system_terminal_columns(int descriptor);
/* Whether it is a terminal that understands escape sequences. */
bool system_terminal_is_capable(int descriptor);

/* What some C libraries lack */

/* memmem. `sought` must not be empty. */
const char *system_find_bytes(const char *text, size_t length, const char *sought, size_t sought_length);
/* lgamma, without its write to the global signgam, which threads would race for. */
double system_log_gamma(double x);

/* For the interpreter alone, which links moontensor_system_interpreter. These change the whole process. */

/* Makes the standard streams carry UTF-8 and escape sequences. Call it first in main. */
void system_prepare_streams(void);
/* From now on Ctrl-C calls `handler`, as a signal handler or on another thread, and a read that is waiting returns.
 * With `once`, a second Ctrl-C ends the process. */
void system_catch_interrupts(void (*handler)(void), bool once);
void system_default_interrupts(void);
/* Reads a byte of UTF-8 from standard input, as getchar does. */
int system_read_input(void);
/* Calls `visit` with each path that starts so, in order. A folder's ends in a slash. `start` has none of "*?[". */
void system_list_paths(const char *start, void (*visit)(void *user, const char *path), void *user);

#endif
