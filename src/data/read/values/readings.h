#pragma once

#include <optional>

namespace walnut::data {

// What a cell means under each of two conventions, such as day-first and month-first. Absent where it means nothing.
template <typename T>
struct Readings {
  std::optional<T> first;
  std::optional<T> second;

  bool any() const { return first || second; }
};

}  // namespace walnut::data
