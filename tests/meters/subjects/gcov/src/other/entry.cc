// Shares its name, and its inline functions, with the other object.
#include "numbers.h"

extern "C" int other(int number) {
  Shape* shape = new Shape(3);
  int sides = shape->sides();  // only in other
  delete shape;
  return clamp(number, 2, 4) + clamp<long>(number, 2, 4) + halve(2 * sides);
}
