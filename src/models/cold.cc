#include "models/cold.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/dot.h"
#include "kernels/rowwise.h"
#include "models/model_data.h"
#include "models/popularity.h"

namespace walnut::models {
namespace {

// Gives the rows that are added to a matrix of compressed rows no entries. A matrix without offsets stays so.
void AddEmptyRows(int32_t rows, SharedArray<int64_t>& offsets) {
  if (offsets.empty()) return;
  Buffer<int64_t> longer(offsets.begin(), offsets.end());
  longer.resize(rows + size_t{1}, longer.back());
  offsets = SharedArray(std::move(longer));
}

std::vector<uint8_t> RowsWithoutPairs(const data::Interactions& pairs, Side side) {
  std::vector<uint8_t> lacks_pairs(side == Side::kUsers ? pairs.user_count() : pairs.item_count, 1);
  if (side == Side::kItems) {
    for (const int32_t item : pairs.items) lacks_pairs[item] = 0;
  } else {
    for (int32_t user = 0; user < pairs.user_count(); ++user) lacks_pairs[user] = pairs.ItemsOf(user).empty();
  }
  return lacks_pairs;
}

std::shared_ptr<const std::vector<uint8_t>> ColdMask(const ModelData& model, Side side) {
  if (model.space(side).empty()) return nullptr;
  std::vector<uint8_t> is_cold = RowsWithoutPairs(model.pairs, side);
  for (int32_t row = 0; row < std::ssize(is_cold); ++row) {
    if (is_cold[row] != 0 && model.table(side).ids.Find(model.ids(side).Key(row)) == kUnknownRow) is_cold[row] = 0;
  }
  return std::make_shared<const std::vector<uint8_t>>(std::move(is_cold));
}

}  // namespace

std::vector<std::string> UnfilteredIds(const ItemTable& table, const data::Ids& filtered) {
  std::vector<std::string> ids;
  std::ranges::copy_if(table.ids, std::back_inserter(ids),
                       [&](const std::string& id) { return filtered.Find(id) == kUnknownRow; });
  return ids;
}

bool HasFeatures(const features::Space& space, const Attributes& table, std::string_view id) {
  return std::ranges::any_of(space.columns(), [&](const features::Column& column) {
    return !table.Cell(id, table.Column(column.name)).empty();
  });
}

void AdmitDescribed(Side side, std::span<const std::string> ids, ModelData& model, StaleRows& stale) {
  if (model.space(side).empty()) return;
  const bool is_users = side == Side::kUsers;
  const std::vector<uint8_t> lacks_pairs = RowsWithoutPairs(model.pairs, side);
  std::vector<int32_t>& rows = is_users ? stale.users : stale.items;
  data::GrowingIds grown(model.ids(side));
  for (const std::string& id : ids) {
    if (model.table(side).ids.Find(id) == kUnknownRow) continue;
    const int32_t row = grown.RowOf(id);
    if (row >= model.trained(side) || lacks_pairs[row] != 0) rows.push_back(row);
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  (is_users ? model.users : model.items) = std::move(grown).Finish();

  model.pairs.item_count = model.items.size();
  if (!is_users) return;
  for (SharedArray<int64_t>* offsets :
       {&model.pairs.offsets, &model.pairs.tallies.offsets, &model.hidden.pairs.offsets, &model.timelines.offsets}) {
    AddEmptyRows(model.users.size(), *offsets);
  }
}

void LinkColdRows(ModelData& model) {
  model.cold_users = ColdMask(model, Side::kUsers);
  model.cold_items = ColdMask(model, Side::kItems);
}

std::vector<int32_t> ColdRows(const ModelData& model, Side side) {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < std::ssize(model.cold(side)); ++row) {
    if (model.IsCold(side, row)) rows.push_back(row);
  }
  return rows;
}

void SetFallback(ModelData& model) {
  model.fallback = FallbackScores(model.pairs, model.info.fallback_window_seconds);
  std::vector<int32_t> cold = ColdRows(model, Side::kItems);
  if (cold.empty()) return;

  const MatrixView<const float> users = model.scorer->factors(Side::kUsers)->view();
  std::vector<float> all_users(users.cols());
  kernels::PoolRows(users, 1, all_users);
  std::vector<float> appeal(model.items.size());
  for (const int32_t item : cold)
    appeal[item] = kernels::Dot(all_users, model.scorer->factors(Side::kItems)->Row(item));
  std::ranges::sort(cold, {},
                    [&](int32_t item) { return std::pair(std::isnan(appeal[item]) ? 0 : appeal[item], -item); });

  // An item with a user scores at least 1 / (users + 1).
  const double step = 1 / (static_cast<double>(cold.size() + 1) * (model.users.size() + 1));
  Buffer<float> scores(model.fallback.elements().begin(), model.fallback.elements().end());
  for (size_t place = 0; place < cold.size(); ++place)
    scores[cold[place]] = static_cast<float>(step * static_cast<double>(place + 1));
  model.fallback = Factors(std::move(scores));
}

void FollowChange(const StaleRows& stale, ModelData& model) {
  LinkColdRows(model);
  model.scorer = model.scorer->AfterUpdate(model, stale);
  RequireFinite(model);
  SetFallback(model);
}

bool TellsAnything(const UserFeatures& features) {
  return features.view().rows() > 0 && features::HasTokens(features.view().Row(0));
}

UserFeatures FeaturesOfUser(const ModelData& model, int32_t user) {
  if (user == kUnknownRow || model.user_features.empty()) return {};
  if (user < model.trained_users && !model.IsCold(Side::kUsers, user)) return {};
  return model.user_features.Rows(model.user_attributes, model.users, {&user, 1});
}

}  // namespace walnut::models
