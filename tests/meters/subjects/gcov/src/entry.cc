#include <csignal>
#include <cstdlib>

#include "../vendor/outside.h"
#include "numbers.h"

static std::vector<int> table = {1, -2, 3};
static const int loaded = [] {
  return clamp(5, 0, 9);
}();

// gcovr takes such a name for the compiler's own.
static int __register(int number) {
  return number + 1;
}

static int recurse(int depth) {
  volatile char frame[4096] = {};
  return recurse(depth + 1) + frame[0];
}

extern "C" int templates(int number) {
  if (number > 100) {
    return clamp<double>(number, 0, 1) + sum_positive<double>({1.5}) + last(1.0);
  }
  return clamp(number, 0, 9) + sum_positive(table) + last(__register(loaded));
}

extern "C" int exceptions(int number) {
  try {
    Shape shape(number);
    return halve(shape.sides());
  } catch (const std::invalid_argument& error) {
    return std::string(error.what())
        .size();
  }
}

extern "C" int control(int number) {
  int total = outside(number);
  for (int i = 0; i < number; i++) { if (i % 2) total += twice(i); else continue; }
  switch (number) {
    case 0:
      total = step_up(total);
      [[fallthrough]];
    case 1:
      total--;
      break;
    default:
      total = number > 5 &&
                      total > 9
                  ? step_down(total)
                  : -total;
  }
  total += 1;  // GCOVR_EXCL_LINE
  total += 2;  // LCOV_EXCL_START
  total += 3;
  total += 4;  // LCOV_EXCL_STOP
  return total;
}

extern "C" int die(int how) {
  int before = how * 2;  // before dying
  if (how == 0) {
    std::abort();
  } else if (how == 1) {
    *static_cast<volatile int*>(nullptr) = before;
  } else if (how == 2) {
    return recurse(0);
  }
  std::raise(how);
  return before;
}
