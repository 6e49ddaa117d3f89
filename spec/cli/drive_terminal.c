/* Runs a program on a pseudo-terminal, types at it, and copies all that it shows to standard output.
 *
 *   drive_terminal COLUMNS STEP... -- PROGRAM [ARGUMENT...]
 *
 * A step is ">keys" to type, "<text" to wait until the text appears, "." to wait until the program waits, or
 * "=columns" to resize. The exit status is the program's, 128 plus its signal, or 124 if something that was waited for
 * never came. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 30000, TIMED_OUT = 124, MISUSED = 125 };

typedef struct terminal {
  int descriptor;
  pid_t program;
  bool ended;
  size_t length, matched;
  char shown[1 << 20];
} terminal;

static void resize(int descriptor, const char *columns) {
  struct winsize size = {.ws_row = 24, .ws_col = (unsigned short)strtol(columns, NULL, 10)};
  ioctl(descriptor, TIOCSWINSZ, &size);
}

/* False once the program has ended, or has long been silent. */
static bool read_more(terminal *screen) {
  struct pollfd waiting = {.fd = screen->descriptor, .events = POLLIN};
  if (screen->length == sizeof screen->shown || poll(&waiting, 1, PATIENCE_MS) <= 0) return false;
  ssize_t count = read(screen->descriptor, screen->shown + screen->length, sizeof screen->shown - screen->length);
  screen->ended = count <= 0;
  if (count > 0) screen->length += (size_t)count;
  return count > 0;
}

static bool wait_for(terminal *screen, const char *text) {
  const char *found;
  while ((found = memmem(screen->shown + screen->matched, screen->length - screen->matched, text, strlen(text))) ==
         NULL) {
    if (!read_more(screen)) return false;
  }
  screen->matched = (size_t)(found - screen->shown) + strlen(text);
  return true;
}

static bool wait_until_asleep(pid_t program) {
  char path[64], state = 'R';
  (void)snprintf(path, sizeof path, "/proc/%ld/stat", (long)program);
  for (int waited = 0; state != 'S' && waited < PATIENCE_MS; waited++) {
    poll(NULL, 0, 1);
    FILE *file = fopen(path, "r");
    if (file == NULL) return false;
    if (fscanf(file, "%*s %*s %c", &state) != 1) state = '?';
    (void)fclose(file);
  }
  return state == 'S';
}

static bool perform(terminal *screen, const char *step) {
  switch (step[0]) {
  case '>': return write(screen->descriptor, step + 1, strlen(step + 1)) == (ssize_t)strlen(step + 1);
  case '<': return wait_for(screen, step + 1);
  case '.': return wait_until_asleep(screen->program);
  case '=': resize(screen->descriptor, step + 1); return true;
  default: return false;
  }
}

static void become_program(int master, char **command) {
  setsid();
  int slave = open(ptsname(master), O_RDWR);
  if (slave < 0 || ioctl(slave, TIOCSCTTY, 0) != 0) _exit(MISUSED);
  for (int descriptor = 0; descriptor <= 2; descriptor++) dup2(slave, descriptor);
  close(slave);
  close(master);
  (void)signal(SIGINT, SIG_DFL);
  execvp(command[0], command);
  _exit(MISUSED);
}

int main(int argc, char **argv) {
  static terminal screen;
  int separator = 2;
  while (separator < argc && strcmp(argv[separator], "--") != 0) separator++;
  screen.descriptor = posix_openpt(O_RDWR | O_NOCTTY);
  if (separator + 1 >= argc || screen.descriptor < 0 || unlockpt(screen.descriptor) != 0) return MISUSED;
  resize(screen.descriptor, argv[1]);
  pid_t program = screen.program = fork();
  if (program < 0) return MISUSED;
  if (program == 0) become_program(screen.descriptor, argv + separator + 1);

  int step = 2;
  while (step < separator && perform(&screen, argv[step])) step++;
  while (step == separator && read_more(&screen)) continue;
  if (!screen.ended) kill(program, SIGKILL);
  int status = 0;
  waitpid(program, &status, 0);

  (void)fwrite(screen.shown, 1, screen.length, stdout);
  if (step < separator) printf("\n[failed at step %d: %s]\n", step - 1, argv[step]);
  if (step < separator || !screen.ended) return TIMED_OUT;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
