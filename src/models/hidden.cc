#include "models/hidden.h"

#include <algorithm>
#include <utility>

#include "models/model_data.h"

namespace walnut::models {
namespace {

std::span<const int32_t> HiddenOf(const HiddenPairs& hidden, int32_t user) {
  return hidden.has_rows() ? hidden.pairs.ItemsOf(user) : std::span<const int32_t>();
}

}  // namespace

bool MayHaveHiddenPairs(const ModelData& model, int32_t user) {
  return user != kUnknownRow && !(HiddenOf(model.hidden, user).empty() && model.pairs.tallies.ItemsOf(user).empty());
}

std::vector<int32_t> AllSeenItems(const ModelData& model, int32_t user) {
  if (user == kUnknownRow) return {};
  const std::span<const int32_t> learnt = model.pairs.ItemsOf(user);
  if (!MayHaveHiddenPairs(model, user)) return {learnt.begin(), learnt.end()};

  std::vector<int32_t> seen;
  for (const int32_t item : HiddenOf(model.hidden, user)) {
    if (const int32_t row = model.hidden.model_rows[item]; row != kUnknownRow) seen.push_back(row);
  }
  std::ranges::sort(seen);
  for (const std::span<const int32_t> more : {model.pairs.tallies.ItemsOf(user), learnt}) {
    const auto added = seen.insert(seen.end(), more.begin(), more.end());
    std::inplace_merge(seen.begin(), added, seen.end());
  }
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  return seen;
}

HiddenPairs BuildHiddenPairs(const data::EventLog& events) {
  HiddenPairs hidden = {.items = events.items, .pairs = data::BuildInteractions(events)};
  hidden.pairs.strengths = {};
  return hidden;
}

void LinkHiddenItems(ModelData& model) {
  const data::Ids& items = model.hidden.items;
  Buffer<int32_t> rows(items.size());
  for (int32_t item = 0; item < items.size(); ++item) rows[item] = model.items.Find(items.Key(item));
  model.hidden.model_rows = SharedArray(std::move(rows));
}

int64_t CountHiddenPairs(const ModelData& model) {
  int64_t count = 0;
  for (int32_t user = 0; user < model.pairs.user_count(); ++user) {
    if (!MayHaveHiddenPairs(model, user)) continue;
    count += std::ssize(AllSeenItems(model, user)) - std::ssize(model.pairs.ItemsOf(user));
    for (const int32_t item : HiddenOf(model.hidden, user)) count += model.hidden.model_rows[item] == kUnknownRow;
  }
  return count;
}

}  // namespace walnut::models
