// Model::Forget.

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "models/baskets/gather.h"
#include "models/cold.h"
#include "models/model_data.h"
#include "models/pairs_builder.h"
#include "walnut/model.h"

namespace walnut {
namespace {

using models::ModelData;
constexpr int32_t kGone = tables::StringIndex::kAbsent;

// One side without some of its ids.
struct Remainder {
  data::Ids ids;
  std::vector<int32_t> old_rows;  // The earlier row of each id that stays.
  std::vector<int32_t> new_rows;  // The new row of each earlier id, or kGone.

  // Returns how many of the ids that stay had an earlier row below this one.
  int32_t CountBelow(int32_t old_row) const {
    return static_cast<int32_t>(std::ranges::lower_bound(old_rows, old_row) - old_rows.begin());
  }
};

Remainder Without(const data::Ids& ids, const std::vector<std::string>& forgotten) {
  Remainder rest = {.new_rows = std::vector<int32_t>(ids.size())};
  for (const std::string& id : forgotten) {
    if (const int32_t row = ids.Find(id); row != kGone) rest.new_rows[row] = kGone;
  }
  tables::StringIndex index;
  for (int32_t row = 0; row < ids.size(); ++row) {
    if (rest.new_rows[row] == kGone) continue;
    rest.new_rows[row] = index.Add(ids.Key(row));
    // Loading does not look for this, since it would have to hash every id, and no query minds.
    if (rest.new_rows[row] != std::ssize(rest.old_rows)) {
      throw DataLoss("the model is damaged: it has the id {} twice", Quoted(ids.Key(row)));
    }
    rest.old_rows.push_back(row);
  }
  rest.ids = data::Ids(std::move(index), ids.type());
  return rest;
}

data::Interactions PairsAmong(const data::Interactions& pairs, const Remainder& users, const Remainder& items) {
  models::PairsBuilder kept(pairs.size(), !pairs.times.empty());
  for (const int32_t user : users.old_rows) {
    for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
      const int32_t item = items.new_rows[pairs.items[pair]];
      if (item != kGone) kept.Add(item, pairs.strength(pair), pairs.time(pair));
    }
    for (int64_t tally = pairs.tallies.Begin(user); tally < pairs.tallies.Begin(user + 1); ++tally) {
      const int32_t item = items.new_rows[pairs.tallies.items[tally]];
      if (item != kGone) kept.AddTally(item, pairs.tallies.at(tally));
    }
    kept.EndUser();
  }
  return std::move(kept).Finish(items.ids.size(), pairs.latest_time);
}

models::HiddenPairs HiddenAmong(const models::HiddenPairs& hidden, const Remainder& users,
                                const std::vector<std::string>& forgotten_items) {
  if (!hidden.has_rows()) return {};
  const Remainder items = Without(hidden.items, forgotten_items);
  data::Interactions pairs = PairsAmong(hidden.pairs, users, items);
  if (pairs.size() == 0) return {};
  return {.items = items.ids, .pairs = std::move(pairs)};
}

std::vector<std::string> UnknownIds(const ModelData& model, const std::vector<std::string>& users,
                                    const std::vector<std::string>& items) {
  std::vector<std::string> unknown;
  for (const std::string& id : users) {
    if (model.users.Find(id) == kGone && model.user_attributes.ids.Find(id) == kGone) unknown.push_back(id);
  }
  for (const std::string& id : items) {
    const auto tables = {&model.items, &model.attributes.ids, &model.hidden.items, &model.blocks.items};
    if (std::ranges::all_of(tables, [&](const data::Ids* ids) { return ids->Find(id) == kGone; }))
      unknown.push_back(id);
  }
  return unknown;
}

}  // namespace

ChangedModel Model::Forget(const std::vector<std::string>& users, const std::vector<std::string>& items) const {
  ChangeReport report = {.unknown = UnknownIds(*data_, users, items)};
  report.changed = report.unknown.size() < users.size() + items.size();
  if (!report.changed) return {MakeModel(*data_), std::move(report)};

  const Remainder user_rest = Without(data_->users, users);
  const Remainder item_rest = Without(data_->items, items);
  ModelData model = *data_;
  model.users = user_rest.ids;
  model.items = item_rest.ids;
  model.pairs = PairsAmong(data_->pairs, user_rest, item_rest);
  model.hidden = HiddenAmong(data_->hidden, user_rest, items);
  model.blocks.items = Without(data_->blocks.items, items).ids;
  model.blocks.delisted = Without(data_->blocks.delisted, items).ids;
  LinkHiddenItems(model);
  model.info.hidden_pairs = CountHiddenPairs(model);
  if (model.has_timelines()) model.timelines = WithoutForgotten(model, user_rest.old_rows, item_rest.new_rows);
  model.baskets = BasketsAfterForget(model, user_rest.old_rows, item_rest.new_rows);
  model.trained_users = user_rest.CountBelow(model.trained_users);
  model.trained_items = item_rest.CountBelow(model.trained_items);
  if (!users.empty()) model.user_attributes = Without(model.user_attributes, users);
  if (!items.empty()) model.attributes = Without(model.attributes, items);
  LinkColdRows(model);
  model.scorer = data_->scorer->AfterForget(model, {.users = user_rest.old_rows, .items = item_rest.old_rows});
  SetFallback(model);

  report.removed_users = info().users - model.users.size();
  report.removed_items = info().items - model.items.size();
  report.removed_pairs = info().pairs - model.pairs.size();
  return {MakeModel(std::move(model)), std::move(report)};
}

}  // namespace walnut
