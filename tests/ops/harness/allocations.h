#pragma once

#include <cstdint>
#include <optional>

#include "core/function_ref.h"

namespace walnut::test {

// How often `body` calls operator new on this thread. Nothing under a sanitizer, whose own operator new has to stay.
std::optional<int64_t> CountAllocations(FunctionRef<void()> body);

}  // namespace walnut::test
