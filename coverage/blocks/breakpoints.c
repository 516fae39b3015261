/* One-shot breakpoints on the basic blocks of a loaded library (Linux, x86-64). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { INT3 = 0xCC };

static uint8_t *base;            /* the library's load address */
static const uint32_t *offsets;  /* of each block from there, ascending */
static const uint8_t *originals; /* each block's first byte */
static size_t count;
static uint8_t *hits; /* one bit a block: private in the server, the case's file in a child */

static size_t find_block(uintptr_t offset) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (offsets[middle] < offset) low = middle + 1;
    else high = middle;
  }
  return low < count && offsets[low] == offset ? low : count;
}

static void on_trap(int number, siginfo_t *info, void *context) {
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  size_t block = find_block((uintptr_t)*next - 1 - (uintptr_t)base);
  if (info->si_code <= 0 || block == count) { /* sent by a process, or somebody else's trap */
    signal(number, SIG_DFL);
    raise(number);
    return;
  }
  __atomic_fetch_or(&hits[block / 8], 1 << block % 8, __ATOMIC_RELAXED);
  base[offsets[block]] = originals[block];
  --*next;
}

static void install_handler(void) {
  struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGTRAP, &action, NULL);
}

/* Returns NULL, or why it failed. The caller keeps both arrays alive. */
const char *arm(const char *library, const uint32_t *block_offsets, const uint8_t *first_bytes,
                size_t block_count) {
  /* Ask the loader: a compiler may map its library a second time, so /proc/self/maps misleads. */
  struct link_map *map;
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map)) return "it is not loaded";
  base = (uint8_t *)map->l_addr;
  offsets = block_offsets;
  originals = first_bytes;
  count = block_count;
  for (size_t block = 0; block < count; block++)
    if (base[offsets[block]] != originals[block]) return "it has changed since the run began";

  uintptr_t start = (uintptr_t)(base + offsets[0]) & -(uintptr_t)getpagesize();
  size_t length = (uintptr_t)(base + offsets[count - 1]) + 1 - start;
  hits = calloc(count / 8 + 1, 1);
  if (!hits || mprotect((void *)start, length, PROT_READ | PROT_WRITE | PROT_EXEC))
    return strerror(errno);
  install_handler();
  for (size_t block = 0; block < count; block++) base[offsets[block]] = INT3;
  return NULL;
}

void retire(const uint32_t *blocks, size_t length) {
  for (size_t i = 0; i < length; i++) {
    uint32_t block = blocks[i];
    base[offsets[block]] = originals[block];
    hits[block / 8] &= ~(1 << block % 8);
  }
}

void record_into(uint8_t *bitmap) {
  /* What the server itself ran belongs to no case, and must not hide a block from this one. */
  for (size_t byte = 0; byte <= count / 8; byte++)
    for (unsigned bits = hits[byte]; bits; bits &= bits - 1)
      base[offsets[byte * 8 + __builtin_ctz(bits)]] = INT3;
  hits = bitmap;
  install_handler();
}

/* For the next program in the same child. What an earlier one reached is no longer new. */
void continue_in(uint8_t *bitmap) { hits = bitmap; }
