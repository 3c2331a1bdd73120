#pragma once

#include <optional>

namespace walnut::data {

// The value of a cell under each of two conventions, such as day-first and month-first. A reading is absent if the cell
// is invalid under that convention.
template <typename T>
struct Readings {
  std::optional<T> first;
  std::optional<T> second;

  bool any() const { return first || second; }
};

}  // namespace walnut::data
