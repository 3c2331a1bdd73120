#pragma once

#include <algorithm>
#include <span>

namespace walnut {

// For hot loops: GCC 12's std::ranges::copy moves a span of const elements one at a time, where this calls memmove.
template <typename From, typename To>
void CopyElements(std::span<From> from, std::span<To> to) {
  std::copy_n(from.data(), from.size(), to.data());
}

}  // namespace walnut
