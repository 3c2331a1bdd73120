#include "serve/measure/shared_ids.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "core/function_ref.h"

namespace walnut::serve {
namespace {

double ShareOfRows(int64_t rows, FunctionRef<bool(int64_t)> is_shared) {
  const int64_t sample = std::min<int64_t>(rows, 10'000);
  int64_t shared = 0;
  for (int64_t i = 0; i < sample; ++i) shared += is_shared(i * rows / sample) ? 1 : 0;
  return sample == 0 ? 1 : static_cast<double>(shared) / sample;
}

}  // namespace

std::string SharedIds::Describe() const {
  return fmt::format("{:.0f}% of the users and {:.0f}% of the items", 100 * users, 100 * items);
}

SharedIds SharedIdsOf(const Model& first, const Model& second) {
  const auto has_user = [&](int64_t row) { return second.FindUser(first.UserId(row)).has_value(); };
  const auto has_item = [&](int64_t row) { return second.FindItem(first.ItemId(row)).has_value(); };
  return {ShareOfRows(first.info().users, has_user), ShareOfRows(first.info().items, has_item)};
}

}  // namespace walnut::serve
