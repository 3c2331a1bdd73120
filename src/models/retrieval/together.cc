// A cart's list has three parts: the items that share its baskets, with scores above 0; then similar items, with scores
// from -1 to 0; and then the fallback's, below -1. A part is worked out only if the earlier ones leave the list short.
#include "models/retrieval/together.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "models/retrieval/questions.h"

namespace walnut {
namespace models {
namespace {

// The similar items are this many neighbours for each of this many items of the cart.
constexpr int64_t kFillingNeighbours = 100;
constexpr size_t kFillingCartItems = 8;

// Ranks the catalogue for one cart, in an order that does not depend on the limits. It borrows both arguments.
class CartRanker {
 public:
  // `cart` is ascending.
  CartRanker(const ModelData& model, std::span<const int32_t> cart)
      : model_(model), cart_(cart), bought_(model.baskets.index().Vote(model.baskets, cart)) {
    std::erase_if(bought_, [&](kernels::ScoredItem one) { return IsInCart(one.item); });
  }

  // Whether the model knows anything of the cart. If not, the list is the fallback, with its own scores.
  bool IsInformed() { return !bought_.empty() || !Similar().empty(); }

  ItemList Best(const ListLimits& limits) {
    ItemList list;
    Extend(bought_, limits, list);
    if (std::ssize(list) < limits.n) Extend(Similar(), limits, list);
    if (std::ssize(list) < limits.n) FillFromFallback(limits, list);
    return list;
  }

 private:
  bool IsInCart(int32_t item) const { return std::ranges::binary_search(cart_, item); }

  void Extend(const ItemList& part, const ListLimits& limits, ItemList& list) const {
    ItemList allowed;
    std::ranges::copy_if(part, std::back_inserter(allowed), [&](auto one) { return limits.Allows(one.item); });
    const ItemList best = BestFirst(std::move(allowed), model_.items, limits.n - std::ssize(list));
    list.insert(list.end(), best.begin(), best.end());
  }

  // The rarest items of a cart say the most about it, and their baskets say the least.
  std::vector<int32_t> RarestOfCart() const {
    std::vector<int32_t> rarest(cart_.begin(), cart_.end());
    std::ranges::stable_sort(rarest, {}, [&](int32_t item) { return model_.fallback.elements()[item]; });
    rarest.resize(std::min(rarest.size(), kFillingCartItems));
    return rarest;
  }

  const ItemList& Similar() {
    if (similar_) return *similar_;
    similar_.emplace();
    if (cart_.empty()) return *similar_;
    const std::vector<int32_t> asked = RarestOfCart();
    std::map<int32_t, float> means;
    for (const ItemList& list : model_.scorer->Neighbours(model_, Side::kItems, asked, {.n = kFillingNeighbours})) {
      for (const auto [item, similarity] : list) {
        if (similarity > 0 && !IsInCart(item)) means[item] += similarity / static_cast<float>(asked.size());
      }
    }
    for (const kernels::ScoredItem& one : bought_) means.erase(one.item);
    for (const auto& [item, mean] : means) similar_->push_back({item, std::min(mean, 1.0F) - 1});
    return *similar_;
  }

  // `list` has all the items of the other parts that the limits allow.
  void FillFromFallback(ListLimits limits, ItemList& list) {
    std::vector<int32_t> hidden(cart_.begin(), cart_.end());
    for (const kernels::ScoredItem& one : list) hidden.push_back(one.item);
    std::ranges::sort(hidden);
    limits.n -= std::ssize(list);
    const std::span<const int32_t> left_out = hidden;
    const std::vector<ItemList> popular = TopByScore(model_.fallback.elements(), model_.items, {&left_out, 1}, limits);
    for (const auto [item, score] : popular.front())
      list.push_back({item, IsInformed() ? -1 - 1 / (1 + score) : score});
  }

  const ModelData& model_;
  std::span<const int32_t> cart_;
  ItemList bought_;
  std::optional<ItemList> similar_;
};

}  // namespace

Cart::Cart(const Model& model, std::span<const std::string> items) {
  if (const KindDef& kind = KindOf(model.info().settings); !kind.keeps_baskets) {
    throw FailedPrecondition("the {} model keeps no baskets, so it cannot say what goes together; train with {}",
                             kind.name, FlagsOfKindsWith(&KindDef::keeps_baskets));
  }
  if (std::ssize(items) > kMostCartItems) {
    throw InvalidArgument("a cart can have at most {} items, got {}", kMostCartItems, items.size());
  }
  for (const std::string& id : items) {
    if (const std::optional<int32_t> row = model.FindItem(id)) {
      rows.push_back(*row);
    } else {
      unknown.push_back(id);
    }
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
}

std::vector<std::string> Cart::UnknownWith(const Filter& filter) const {
  std::vector<std::string> names = unknown;
  names.insert(names.end(), filter.unknown().begin(), filter.unknown().end());
  DropRepeatedNames(names);
  return names;
}

Rankings ListForCart(const Model& model, const Cart& cart, const RowOptions& options) {
  CartRanker ranker(DataOf(model), cart.rows);
  const auto best = [&](const ListLimits& limits) { return ranker.Best(limits); };
  return ListBy(model, Side::kItems, options, cart.rows, best,
                ranker.IsInformed() ? Source::kModel : Source::kFallback);
}

void PrepareCarts(const Model& model) { DataOf(model).baskets.index(); }

}  // namespace models

Ranking Model::Together(std::span<const std::string> items, const ListOptions& options) const {
  const models::Cart cart(*this, items);
  const models::Filter filter(*this, options, models::Side::kItems, cart.rows);
  Ranking ranking = OnlyListOf(*this, models::Side::kItems, ListForCart(*this, cart, filter.rows()), filter);
  ranking.unknown = cart.UnknownWith(filter);
  return ranking;
}

}  // namespace walnut
