#include "models/retrieval/filter.h"

#include <algorithm>
#include <functional>

#include "core/errors.h"
#include "models/model_data.h"

namespace walnut::models {

Filter::Filter(const Model& model, const ListOptions& options, Side side)
    : n_(options.n), include_seen_(options.include_seen) {
  if (options.n < 1) throw InvalidArgument("the length of a list, n, must be at least 1, got {}", options.n);
  if (side == Side::kUsers && !options.where.empty()) {
    throw InvalidArgument("--where picks items by their attributes, and users have none");
  }
  if (!options.only && options.exclude.empty() && options.where.empty()) return;
  const data::Ids& ids = DataOf(model).ids(side);
  allowed_.assign(ids.size(), options.only ? 0 : 1);
  if (options.only) Mark(*options.only, ids, 1);
  Mark(options.exclude, ids, 0);
  for (const Condition& condition : options.where) Require(DataOf(model), condition);
}

void Filter::Mark(const std::vector<std::string>& named, const data::Ids& ids, uint8_t allowed) {
  for (const std::string& id : named) {
    if (const int32_t row = ids.Find(id); row != kUnknownRow) {
      allowed_[row] = allowed;
    } else {
      unknown_.push_back(id);
    }
  }
}

void Filter::Require(const ModelData& model, const Condition& condition) {
  const std::vector<uint8_t> matches = Matches(model.attributes, condition, model.items);
  if (std::ranges::count(matches, 1) == 0) unknown_.push_back(condition.column + "=" + condition.value);
  std::ranges::transform(allowed_, matches, allowed_.begin(), std::bit_and());
}

}  // namespace walnut::models
