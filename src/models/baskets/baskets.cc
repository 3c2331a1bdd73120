#include "models/baskets/baskets.h"

#include <algorithm>
#include <functional>

#include "models/model_data.h"

namespace walnut::models {

void Baskets::Save(PartWriter part) const {
  part.AddArray("offsets", offsets);
  part.AddArray("items", items);
  part.AddArray("owners", owners);
  part.AddArray("keys", keys);
  part.AddArray("times", times);
}

Baskets Baskets::Load(const ModelData& model, const PartReader& part) {
  Baskets all = {.offsets = part.Array<int64_t>("offsets"),
                 .items = part.Rows("items", model.items.size()),
                 .owners = part.Array<int32_t>("owners"),
                 .keys = part.Array<uint64_t>("keys"),
                 .times = part.Array<int64_t>("times")};
  const auto is_owner = [&](int32_t owner) { return kGuest <= owner && owner < model.users.size(); };
  const auto is_time = [](int64_t time) { return data::kMinTime <= time && time <= data::kMaxTime; };
  part.Require(AreOffsets(all.offsets.span(), all.size(), std::ssize(all.items)), "offsets");
  part.Require(std::ranges::is_sorted(all.owners) && std::ranges::all_of(all.owners, is_owner), "owners");
  part.Require(std::ssize(all.keys) == all.size(), "keys");
  part.Require(std::ssize(all.times) == (model.info.latest_time ? all.size() : 0), "times");
  part.Require(std::ranges::all_of(all.times, is_time), "times");
  bool are_ascending = true;
  for (int64_t basket = 0; basket < all.size(); ++basket) {
    const std::span<const int32_t> items = all.ItemsOf(basket);
    are_ascending &= std::ranges::adjacent_find(items, std::greater_equal()) == items.end();
  }
  part.Require(are_ascending, "items");
  return all;
}

}  // namespace walnut::models
