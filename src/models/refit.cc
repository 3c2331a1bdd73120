#include "models/refit.h"

#include <algorithm>
#include <utility>

#include "models/cold.h"
#include "models/features/survey.h"

namespace walnut::models {
namespace {

// A user whose events were all returned or only hide items has no pairs either, but came from a log.
std::vector<std::string> UsersFromTable(const ModelData& model) {
  std::vector<std::string> ids;
  for (int32_t user = model.trained_users; user < model.users.size(); ++user) {
    if (model.IsCold(Side::kUsers, user) && !MayHaveHiddenPairs(model, user)) ids.emplace_back(model.users.Key(user));
  }
  return ids;
}

// Returns the items that came after the fit and have no user: those of the table, and those that only guests have.
std::vector<std::string> ItemsWithoutUsers(const ModelData& model) {
  std::vector<bool> has_user(model.items.size());
  for (const int32_t item : model.pairs.items) has_user[item] = true;
  for (const int32_t item : model.pairs.tallies.items) has_user[item] = true;
  std::vector<std::string> ids;
  for (int32_t item = model.trained_items; item < model.items.size(); ++item) {
    if (!has_user[item]) ids.emplace_back(model.items.Key(item));
  }
  return ids;
}

// Gives `data` the model's baskets. The items that only guests have are numbered after the data's own.
void TakeBaskets(const ModelData& model, TrainingData& data) {
  const Baskets& baskets = model.baskets;
  if (baskets.size() == 0) return;
  std::vector<int32_t> rows(model.items.size(), kUnknownRow);
  for (const int32_t item : baskets.items) rows[item] = 0;
  data::GrowingIds ids(data.items);
  for (int32_t item = 0; item < model.items.size(); ++item) {
    if (rows[item] != kUnknownRow) rows[item] = ids.RowOf(model.items.Key(item), model.items.type());
  }
  Buffer<int32_t> items(baskets.items.size());
  std::ranges::transform(baskets.items, items.begin(), [&](int32_t item) { return rows[item]; });
  for (int64_t basket = 0; basket < baskets.size(); ++basket) {
    std::sort(items.begin() + baskets.offsets[basket], items.begin() + baskets.offsets[basket + 1]);
  }
  data.baskets = {.offsets = baskets.offsets,
                  .items = SharedArray(std::move(items)),
                  .owners = baskets.owners,
                  .keys = baskets.keys,
                  .times = baskets.times};
  data.basket_items = std::move(ids).Finish();
}

Description DescribedAfresh(const ModelData& model, Side side) {
  const Attributes& table = model.table(side);
  const features::Space& earlier = model.space(side);
  if (earlier.empty()) return {.table = table};
  FeatureChoice choice;
  for (const features::Column& column : earlier.columns()) choice.columns.push_back(column.name);
  std::vector<features::Column> columns;
  for (auto& [column, left_out] : features::Survey(table, choice)) {
    if (left_out.empty()) columns.push_back(std::move(column));
  }
  const features::Space space = features::Space::Fit(table, std::move(columns));
  // A table that has lost all its shared tokens must not cost the model its features for good.
  return {.table = table, .space = space.empty() ? earlier : space};
}

}  // namespace

HeldData HeldBy(const Model& model) {
  const ModelData& whole = DataOf(model);
  HeldData held = {
      .cold_users = UsersFromTable(whole), .delisted_items = whole.blocks.delisted, .known_files = whole.known_files};
  for (const int32_t item : ColdRows(whole, Side::kItems)) held.cold_items.emplace_back(whole.items.Key(item));
  // Forgetting an item also takes it from the hidden pairs and the baskets, so those are taken before the items go.
  const Model with_all_items = model.Forget(held.cold_users).model;
  const Model without_cold = with_all_items.Forget({}, ItemsWithoutUsers(whole)).model;
  const ModelData& warm = DataOf(without_cold);
  held.data = {.users = warm.users,
               .items = warm.items,
               .pairs = warm.pairs,
               .events = whole.info.events,
               .digests = whole.digests,
               .journal_positions = whole.journal_positions,
               .read_options = whole.info.read_options,
               .timelines = warm.timelines,
               .event_types = whole.event_types,
               .hidden = DataOf(with_all_items).hidden,
               .blocked_items = whole.blocks.items,
               .descriptions = {DescribedAfresh(whole, Side::kItems), DescribedAfresh(whole, Side::kUsers)}};
  TakeBaskets(DataOf(with_all_items), held.data);
  return held;
}

data::EventLog PairsAsEvents(const TrainingData& data) {
  const data::Interactions& pairs = data.pairs;
  data::EventLog log = {.users = data.users,
                        .items = data.items,
                        .item = Buffer<int32_t>(pairs.items.begin(), pairs.items.end()),
                        .value = Buffer<float>(pairs.strengths.begin(), pairs.strengths.end()),
                        .time = Buffer<int64_t>(pairs.times.begin(), pairs.times.end())};
  log.user.reserve(pairs.size());
  for (int32_t user = 0; user < pairs.user_count(); ++user) log.user.resize(pairs.offsets[user + 1], user);
  return log;
}

Model Refit(HeldData held, const Settings& settings, const FitOptions& options) {
  const Model fitted = Fit(std::move(held.data), settings, options);
  ModelData model = DataOf(WithColdRows(fitted, held.cold_items, held.cold_users));
  model.blocks.delisted = std::move(held.delisted_items);
  model.known_files = std::move(held.known_files);
  return MakeModel(std::move(model));
}

}  // namespace walnut::models
