#include "models/retrieval/filter.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/errors.h"
#include "models/catalogue/attribute_index.h"
#include "models/model_data.h"

namespace walnut::models {

Filter::Filter(const Model& model, const ListOptions& options, Side side)
    : n_(options.n), include_seen_(options.include_seen) {
  if (options.n < 1) throw InvalidArgument("the length of a list, n, must be at least 1, got {}", options.n);
  if (side == Side::kUsers && !options.where.empty()) {
    throw InvalidArgument("--where picks items by their attributes, and users have none");
  }
  const data::Ids& ids = DataOf(model).ids(side);
  const std::vector<int32_t> only = options.only ? FindRows(*options.only, ids) : std::vector<int32_t>();
  excluded_ = FindRows(options.exclude, ids);
  std::ranges::sort(excluded_);
  if (!options.where.empty()) allowed_ = DataOf(model).attribute_index->Matching(options.where, unknown_);
  if (options.only_cold) KeepCold(model, side);
  if (!options.only) return;
  ItemMask named(ids.size());
  for (const int32_t row : only) named[row] = allowed_ ? (*allowed_)[row] : 1;
  allowed_ = std::make_shared<const ItemMask>(std::move(named));
}

void Filter::KeepCold(const Model& model, Side side) {
  if (side == Side::kUsers) throw InvalidArgument("--only-cold picks items, and not users");
  const std::shared_ptr<const ItemMask>& cold = DataOf(model).cold_items;
  if (cold == nullptr) {
    throw FailedPrecondition(
        "the model has no cold items, since it has no item features; train it with --items FILE and --item-features "
        "auto");
  }
  if (allowed_ == nullptr) {
    allowed_ = cold;
    return;
  }
  ItemMask both(cold->size());
  std::ranges::transform(*cold, *allowed_, both.begin(), std::bit_and());
  allowed_ = std::make_shared<const ItemMask>(std::move(both));
}

RowOptions Filter::rows() const {
  RowOptions options = {.limits = {.n = n_, .excluded = excluded_}, .include_seen = include_seen_};
  if (allowed_) options.limits.allowed = *allowed_;
  return options;
}

std::vector<int32_t> Filter::FindRows(const std::vector<std::string>& named, const data::Ids& ids) {
  std::vector<int32_t> rows;
  for (const std::string& id : named) {
    if (const int32_t row = ids.Find(id); row != kUnknownRow) {
      rows.push_back(row);
    } else {
      unknown_.push_back(id);
    }
  }
  return rows;
}

void PrepareFilters(const Model& model) { DataOf(model).attribute_index->Prepare(); }

}  // namespace walnut::models
