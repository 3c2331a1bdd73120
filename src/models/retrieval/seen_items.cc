#include "models/retrieval/seen_items.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "models/model_data.h"
#include "models/retrieval/questions.h"

namespace walnut {

std::vector<SeenItem> models::SeenItemsOf(const Model& model, int32_t user, std::span<const PastEvent> news) {
  const ModelData& data = DataOf(model);
  std::map<int32_t, data::PairSum> sums;
  const auto sum_of = [&](int32_t item) -> data::PairSum& {
    const int32_t row = user == kUnknownRow ? data.users.size() : user;
    return sums.try_emplace(item, data.settings(), data.pairs, row, item).first->second;
  };
  for (const int32_t item : AllSeenItems(data, user)) sum_of(item);
  for (const PastEvent& event : news) {
    data::PairSum& sum = sum_of(event.item);
    if (!event.only_hides) sum.Add(event.value, event.time);
  }

  std::vector<SeenItem> items;
  for (const auto& [item, sum] : sums) {
    SeenItem& seen = items.emplace_back(SeenItem{.id = std::string(data.items.Key(item)), .row = item});
    if (!sum.has_event() || sum.cancelled()) continue;
    seen.strength = sum.strength();
    if (data.info.latest_time) seen.time = sum.latest();
  }
  std::ranges::sort(items, [](const SeenItem& a, const SeenItem& b) {
    return std::tie(b.time, b.strength, a.id) < std::tie(a.time, a.strength, b.id);
  });
  return items;
}

std::vector<SeenItem> Model::UserHistory(std::string_view user) const {
  return models::SeenItemsOf(*this, models::RequireRow(*this, models::Side::kUsers, user), {});
}

}  // namespace walnut
