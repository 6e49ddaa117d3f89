/* The command line: that of `lua`, and a few long options. */
#include "cli.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void print_usage(FILE *stream) {
  (void)fputs("usage: " PROGRAM_NAME " [options] [script [arguments]]\n"
              "  -e CODE              run the code\n"
              "  -i                   start the REPL after the script\n"
              "  -l MODULE            require the module, into the global of that name\n"
              "  -l NAME=MODULE       require the module, into the global NAME\n"
              "  -v, --version        show the version\n"
              "  -E                   ignore Lua's environment variables\n"
              "  -W                   turn warnings on, as they are at the start\n"
              "  --memory-limit SIZE  cap the memory of tensors on each device, as in 64M or 2G\n"
              "  --plugin PATH        load a device plug-in\n"
              "  -h, --help           show this text\n"
              "  --                   end the options\n"
              "  -                    end the options, and run standard input\n",
              stream);
}

static bool reject(const char *option, const char *problem) {
  (void)fprintf(stderr, PROGRAM_NAME ": '%s' %s\n", option, problem);
  print_usage(stderr);
  return false;
}

/* 0 if the text is no size. */
static size_t parse_size(const char *text) {
  static const char units[] = "KMGT";
  if (!isdigit((unsigned char)text[0])) return 0;
  char *end;
  errno = 0;
  unsigned long long count = strtoull(text, &end, 10);
  const char *unit = *end != '\0' ? strchr(units, toupper((unsigned char)*end)) : NULL;
  int shift = unit != NULL ? 10 * (int)(unit - units + 1) : 0;
  if (errno != 0 || end[unit != NULL] != '\0' || count > (unsigned long long)SIZE_MAX >> shift) return 0;
  return (size_t)(count << shift);
}

/* Whether the argument is the option, alone or with its value joined on, as in -lfoo and --plugin=foo. */
static bool is_option(const char *argument, const char *option, const char **joined) {
  size_t length = strlen(option);
  if (strncmp(argument, option, length) != 0) return false;
  const char *rest = argument + length;
  bool is_long = option[1] == '-';
  if (is_long && *rest != '\0' && *rest != '=') return false;
  *joined = *rest == '\0' ? NULL : rest + is_long;
  return true;
}

static void add_action(options *parsed, action_kind kind, const char *argument) {
  parsed->actions[parsed->action_count++] = (action){kind, argument};
}

static bool parse_flag(const char *argument, options *parsed) {
  if (strcmp(argument, "-i") == 0) {
    parsed->interactive = parsed->version = true;
  } else if (strcmp(argument, "-v") == 0 || strcmp(argument, "--version") == 0) {
    parsed->version = true;
  } else if (strcmp(argument, "-h") == 0 || strcmp(argument, "--help") == 0) {
    parsed->help = true;
  } else if (strcmp(argument, "-E") == 0) {
    parsed->ignore_environment = true;
  } else if (strcmp(argument, "-W") == 0) {
    add_action(parsed, ACTION_WARN, NULL);
  } else {
    return false;
  }
  return true;
}

/* Moves `place` on to the option's value, if that is the next argument. */
static bool parse_valued(char **argv, int *place, options *parsed) {
  const char *option = argv[*place], *value = NULL;
  bool limit = is_option(option, "--memory-limit", &value);
  bool plugin = is_option(option, "--plugin", &value);
  bool execute = is_option(option, "-e", &value);
  if (!limit && !plugin && !execute && !is_option(option, "-l", &value)) return reject(option, "is not an option");
  if (value == NULL) {
    value = argv[++*place];
    if (value == NULL || value[0] == '-') return reject(option, "needs an argument");
  }
  if (limit) {
    parsed->memory_limit = parse_size(value);
    return parsed->memory_limit > 0 || reject(value, "is not a size such as 65536, 512K, 64M or 2G");
  }
  add_action(parsed, plugin ? ACTION_PLUGIN : execute ? ACTION_EXECUTE : ACTION_REQUIRE, value);
  parsed->executes |= execute;
  return true;
}

bool parse_options(int argc, char **argv, options *parsed) {
  int place = 1;
  for (; place < argc && argv[place][0] == '-' && argv[place][1] != '\0'; place++) {
    if (strcmp(argv[place], "--") == 0) {
      place++;
      break;
    }
    if (!parse_flag(argv[place], parsed) && !parse_valued(argv, &place, parsed)) return false;
  }
  parsed->script = place < argc ? place : 0;
  return true;
}
