/* Saves the gcov counters of loaded libraries when a case ends, crashes or is told to stop.
 *
 * libgcov's own entry points are often hidden, stripped or never linked in, so nothing here
 * depends on a symbol of the measured library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* What GCC emits for each object and function (libgcc/libgcov.h). */
struct gcov_info {
  uint32_t version;
  struct gcov_info *next;
  uint32_t stamp;
  const char *filename;
  void *merge[]; /* one a kind of counter; the number of functions and their table follow */
};
struct gcov_fn_info {
  const struct gcov_info *key; /* of an inline function: the object whose copy the linker kept */
  uint32_t ident, lineno_checksum, cfg_checksum;
  struct { uint32_t count; int64_t *values; } arcs;
};

struct function { uint32_t ident, count; int64_t *values; };
struct object { const struct gcov_info *info; size_t first, last; };
struct library { uintptr_t base, start, end, data_start, data_end; };

enum { MOST_LIBRARIES = 64, SECONDS_TO_SAVE = 20 };
static struct function *functions;
static struct object *objects;
static size_t function_count, object_count, finaliser_count;
static void (*finalisers[MOST_LIBRARIES])(void);

static int find_segments(struct dl_phdr_info *info, size_t size, void *argument) {
  struct library *library = argument;
  if (info->dlpi_addr != library->base) return 0;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD) continue;
    uintptr_t start = library->base + segment->p_vaddr;
    if (!library->start) library->start = start;
    library->end = start + segment->p_memsz;
    /* Where there are several, the last writable segment holds .data. */
    if (segment->p_flags & PF_W && segment->p_filesz) {
      library->data_start = start;
      library->data_end = start + segment->p_filesz;
    }
  }
  return 1;
}

static int add_object(const struct gcov_info *info, unsigned kinds) {
  uint32_t count = *(const uint32_t *)&info->merge[kinds];
  const struct gcov_fn_info *const *table = info->merge[kinds + 1];
  functions = realloc(functions, (function_count + count + 1) * sizeof *functions);
  objects = realloc(objects, (object_count + 1) * sizeof *objects);
  if (!functions || !objects) return 0;
  size_t first = function_count;
  for (uint32_t i = 0; i < count && info->merge[0]; i++)
    if (table[i] && table[i]->key == info)
      functions[function_count++] =
          (struct function){table[i]->ident, table[i]->arcs.count, table[i]->arcs.values};
  objects[object_count++] = (struct object){info, first, function_count};
  return 1;
}

static struct link_map *find_library(const char *path) {
  struct link_map *map;
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  return !handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) ? NULL : map;
}

/* Makes `save` copy this library's counters from memory. Returns NULL, or why it cannot. */
const char *watch_counters(const char *path, uint32_t version, unsigned kinds) {
  struct link_map *map = find_library(path);
  if (!map) return "it is not loaded";
  struct library library = {.base = map->l_addr};
  dl_iterate_phdr(find_segments, &library);
  size_t before = object_count, size = sizeof(struct gcov_info) + (kinds + 2) * sizeof(void *);
  /* An object's record starts with the format's version and points to the name of a .gcda file. */
  uintptr_t at = (library.data_start + sizeof(void *) - 1) & -sizeof(void *);
  for (; at + size <= library.data_end; at += sizeof(void *)) {
    const struct gcov_info *info = (const void *)at;
    uintptr_t name = (uintptr_t)info->filename;
    if (info->version != version || name < library.start || name >= library.end) continue;
    size_t length = strnlen(info->filename, PATH_MAX);
    if (length < 5 || strcmp(info->filename + length - 5, ".gcda")) continue;
    if (!add_object(info, kinds)) return strerror(ENOMEM);
  }
  return object_count > before ? NULL : "it was not made by the compiler that wrote the .gcno files";
}

/* Makes `save` have the library write its .gcda files. Returns NULL, or why it cannot. */
const char *watch_files(const char *path) {
  struct link_map *map = find_library(path);
  if (!map) return "it is not loaded";
  /* The finaliser that writes them has a reserved priority, which sorts it first. */
  for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_FINI_ARRAY && finaliser_count < MOST_LIBRARIES) {
      finalisers[finaliser_count++] = *(void (**)(void))(map->l_addr + entry->d_un.d_ptr);
      return NULL;
    }
  return "it has no finaliser that writes .gcda files";
}

static int has_run(const struct function *function) {
  for (uint32_t i = 0; i < function->count; i++)
    if (function->values[i]) return 1;
  return 0;
}

/* Writes only where it must, since a forked child pays for every page that it changes. */
void reset(void) {
  for (struct function *function = functions; function < functions + function_count; function++)
    if (has_run(function)) memset(function->values, 0, function->count * sizeof(int64_t));
}

/* Output without malloc or stdio, for use in a signal handler. The host notices a short file. */
static int output;
static char buffer[1 << 16];
static size_t buffered;

static void flush(void) {
  for (size_t done = 0; done < buffered && output >= 0;) {
    ssize_t written = write(output, buffer + done, buffered - done);
    if (written > 0) done += written;
    else if (errno != EINTR) close(output), output = -1;
  }
  buffered = 0;
}

static void put(const void *data, size_t size) {
  while (size) {
    if (buffered == sizeof buffer) flush();
    size_t part = size < sizeof buffer - buffered ? size : sizeof buffer - buffered;
    memcpy(buffer + buffered, data, part);
    buffered += part, size -= part, data = (const char *)data + part;
  }
}

static void put_pair(uint32_t first, uint32_t second) { put((uint32_t[]){first, second}, 8); }

/* For each object: its stamp and the length of its name; the name, padded to 8 bytes; for each
 * function that ran, its ident, its number of counters and those; two zeros. Two more end the file. */
static void write_counters(const char *path) {
  output = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  for (struct object *object = objects; object < objects + object_count; object++) {
    size_t length = strlen(object->info->filename);
    put_pair(object->info->stamp, length);
    put(object->info->filename, length);
    put(&(uint64_t){0}, -length % 8);
    for (size_t i = object->first; i < object->last; i++) {
      if (!has_run(&functions[i])) continue;
      put_pair(functions[i].ident, functions[i].count);
      put(functions[i].values, functions[i].count * sizeof(int64_t));
    }
    put_pair(0, 0);
  }
  put_pair(0, 0);
  flush();
  if (output >= 0) close(output);
}

static char counters_path[PATH_MAX], files_path[PATH_MAX], marker_path[PATH_MAX];
static pid_t owner;
enum { WAITING, SAVING, SAVED };
static int state;

void save_to(const char *counters, const char *files, const char *marker) {
  snprintf(counters_path, PATH_MAX, "%s", counters);
  snprintf(files_path, PATH_MAX, "%s", files);
  snprintf(marker_path, PATH_MAX, "%s", marker);
  owner = getpid();
}

/* Saves once a process: libgcov cannot write twice. */
void save(void) {
  if (getpid() != owner) return; /* a process that the case forked */
  sigset_t stop, before;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, &before);
  int expected = WAITING;
  if (__atomic_compare_exchange_n(&state, &expected, SAVING, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
    if (object_count) write_counters(counters_path);
    if (finaliser_count) {
      setenv("GCOV_PREFIX", files_path, 1);
      setenv("GCOV_PREFIX_STRIP", "0", 1);
    }
    for (size_t i = 0; i < finaliser_count; i++) finalisers[i]();
    close(open(marker_path, O_WRONLY | O_CREAT, 0644));
    __atomic_store_n(&state, SAVED, __ATOMIC_SEQ_CST);
  }
  while (__atomic_load_n(&state, __ATOMIC_SEQ_CST) != SAVED) /* another thread is at it */
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  sigprocmask(SIG_SETMASK, &before, NULL);
}

static const int FATAL[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGXCPU, SIGTERM};
static struct sigaction earlier[NSIG];
static volatile sig_atomic_t dying_of;

/* libgcov allocates, so it can hang on a broken heap. The case must still die of its own signal. */
static void give_up(int number) {
  sigset_t cause;
  sigemptyset(&cause);
  sigaddset(&cause, dying_of);
  signal(dying_of, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &cause, NULL);
  raise(dying_of);
}

static void on_fatal(int number, siginfo_t *info, void *context) {
  if (dying_of && number != SIGTERM && state == SAVING) give_up(number);
  dying_of = number;
  signal(SIGALRM, give_up);
  alarm(SECONDS_TO_SAVE);
  save();
  alarm(0);
  /* Hand over to whoever had the signal, such as a backtrace printer. A fault recurs. */
  sigaction(number, &earlier[number], NULL);
  if (info->si_code <= 0 || number == SIGTRAP || number == SIGXCPU) raise(number);
}

void save_on_signals(void) {
  static char stack[1 << 18]; /* a stack overflow leaves none */
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_sigaction = on_fatal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof FATAL / sizeof *FATAL; i++)
    sigaction(FATAL[i], &action, &earlier[FATAL[i]]);
}
