// Templates and inline functions, of which each object has its own copy and the linker keeps one.
#pragma once
#include <stdexcept>
#include <string>
#include <vector>

inline int halve(int number) {
  if (number % 2) {
    throw std::invalid_argument("odd: " + std::to_string(number));
  }
  return number / 2;
}

template <typename T>
T clamp(T value, T low, T high) {
  if (value < low) return low;
  if (value > high) {
    return high;
  }
  return value;
}

// A lambda within a function that has several instances.
template <typename T>
T sum_positive(const std::vector<T>& values) {
  auto keep = [](T value) {
    if (value < 0) {
      return T();
    }
    return value;
  };
  T total = T();
  for (T value : values) total += keep(value);
  return total;
}

__attribute__((always_inline)) inline int twice(int number) {
  int doubled = number +
                number;
  return doubled;
}

class Shape {
 public:
  explicit Shape(int sides) : sides_(sides), name_(sides == 3 ? "triangle" : "polygon") {}
  virtual ~Shape() { sides_ = 0; }
  virtual int sides() const { return sides_; }

 private:
  int sides_;
  std::string name_;
};

#define DEFINE_STEPS(amount)                                 \
  inline int step_up(int number) { return number + amount; } \
  inline int step_down(int number) { return number - amount; }
DEFINE_STEPS(3)

// The file's last group, whose closing line has no code.
template <typename T>
T last(T value) {
  auto same = [](T inner) {
    return inner;
  };
  return same(value);
}
