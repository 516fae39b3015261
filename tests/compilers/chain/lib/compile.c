/* Compiles a chain of operators, one letter each: a(bs), n(egative), r(elu), s(quare). */
#include <stdio.h>
#include <string.h>

/* Returns 0, or -1 with a message in `code`. */
int chain_compile(const char *chain, int optimise, char *code, size_t room) {
  size_t length = 0;
  for (; *chain; chain++) {
    if (!strchr("anrs", *chain)) {
      snprintf(code, room, "%s:%d: no kernel for %c", __FILE__, __LINE__, *chain);
      return -1;
    }
    char last = length ? code[length - 1] : 0;
    if (optimise && last == 'n' && *chain == 'n')
      length--;
    else if (optimise && last == 'a' && *chain == 'n')
      continue; /* The bug to be found: a sign is idle before abs, not after it. */
    else
      code[length++] = *chain;
  }
  code[length] = 0;
  return 0;
}
