#pragma once

#include <algorithm>
#include <span>

namespace walnut {

// Copies `from` to the start of `to` with memmove. Use it in hot loops, because GCC 12's std::ranges::copy moves a span
// of const elements one at a time.
template <typename From, typename To>
void CopyElements(std::span<From> from, std::span<To> to) {
  std::copy_n(from.data(), from.size(), to.data());
}

}  // namespace walnut
