/* At -O0 each function here is one block. */
#include <signal.h>

const char *crash(void) {
  *(volatile int *)0 = 1;
  return __FILE__;
}

const char *send(int number) {
  raise(number);
  return __FILE__;
}
