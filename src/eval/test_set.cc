#include "eval/test_set.h"

#include <algorithm>

#include "models/model_data.h"

namespace walnut::eval {

TestSet::TestSet(const Model& model, const data::EventLog& log, const data::Interactions& pairs)
    : model_(model), log_(log), item_rows_(log.items.size()), row_count_(static_cast<int32_t>(model.info().items)) {
  for (int32_t item = 0; item < log.items.size(); ++item) {
    const std::optional<int32_t> row = model.FindItem(log.items.Key(item));
    item_rows_[item] = row ? *row : row_count_++;
  }
  wanted_.reserve(pairs.size());
  for (int32_t user = 0; user < pairs.user_count(); ++user) {
    const int64_t begin = std::ssize(wanted_);
    for (const int32_t item : pairs.ItemsOf(user)) wanted_.push_back(item_rows_[item]);
    if (begin == std::ssize(wanted_)) continue;
    std::sort(wanted_.begin() + begin, wanted_.end());
    wanted_.erase(std::unique(wanted_.begin() + begin, wanted_.end()), wanted_.end());  // Two spellings of one id.
    const int32_t row = model.FindUser(log.users.Key(user)).value_or(models::kUnknownRow);
    users_.push_back({user, row, std::ssize(wanted_), {}});
    if (MayHaveHiddenPairs(models::DataOf(model), row)) users_.back().seen = model.AllSeenItems(row);
  }
}

const data::Interactions& TestSet::training() const { return models::DataOf(model_).pairs; }

std::span<const int32_t> TestSet::Seen(int64_t user) const {
  return users_[user].seen.empty() ? Learnt(user) : users_[user].seen;
}

std::span<const int32_t> TestSet::Learnt(int64_t user) const {
  return ModelRow(user) < 0 ? std::span<const int32_t>() : training().ItemsOf(ModelRow(user));
}

std::span<const int32_t> TestSet::Wanted(int64_t user) const {
  const int64_t begin = user == 0 ? 0 : users_[user - 1].end;
  return all_wanted().subspan(begin, users_[user].end - begin);
}

std::vector<int32_t> TestSet::RowsOfItems(const Model& other) const {
  std::vector<int32_t> rows(other.info().items, -1);
  for (int32_t item = 0; item < model_.info().items; ++item) {
    if (const auto row = other.FindItem(model_.ItemId(item))) rows[*row] = item;
  }
  for (int32_t item = 0; item < log_.items.size(); ++item) {
    if (IsKnown(item_rows_[item])) continue;
    if (const auto row = other.FindItem(log_.items.Key(item))) rows[*row] = item_rows_[item];
  }
  int32_t next = row_count_;
  for (int32_t& row : rows) {
    if (row < 0) row = next++;
  }
  return rows;
}

}  // namespace walnut::eval
