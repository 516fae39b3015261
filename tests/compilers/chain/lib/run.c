#include <assert.h>
#include <stddef.h>

void chain_run(const char *code, float *values, size_t count) {
  assert(code && values);
  for (; *code; code++)
    for (float *x = values; x < values + count; x++) {
      if (*code == 's')
        *x *= *x;
      else if (*code == 'n' || (*code == 'a' && *x < 0))
        *x = -*x;
      else if (*code == 'r' && *x < 0)
        *x = 0;
    }
}
