// The baskets that a model keeps: which items were in one order, whose order it was, and when.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/buffer.h"
#include "core/lazy.h"
#include "models/baskets/cart_index.h"
#include "models/model_part.h"

namespace walnut::models {

struct ModelData;

inline constexpr int32_t kGuest = -1;

// A basket is one owner's events with one basket id or, if they have no id, with one time. It has no returns, and no
// pair that returns cancel. A basket without an id is kept only if it has two items, since most logs of clicks have a
// time for each event. Copies share the arrays, which may lie in a mapped file.
struct Baskets {
  SharedArray<int64_t> offsets;  // Basket b has the items [offsets[b], offsets[b + 1]). Empty without baskets.
  SharedArray<int32_t> items;    // Ascending within a basket.

  // Each of these has an element for every basket.
  SharedArray<int32_t> owners;  // A user's row, or kGuest. Ascending.
  SharedArray<uint64_t> keys;   // The hash of the basket's id, or data::kNoBasket.
  SharedArray<int64_t> times;   // The time of its latest event. Empty if the model has no times.

  // Copies share the index too, so a change that leaves the baskets alone does not build it again.
  std::shared_ptr<const Lazy<CartIndex>> lazy_index = std::make_shared<const Lazy<CartIndex>>();

  int64_t size() const { return std::ssize(owners); }
  int64_t time(int64_t basket) const { return times.empty() ? 0 : times[basket]; }
  std::span<const int32_t> ItemsOf(int64_t basket) const {
    return items.span().subspan(offsets[basket], offsets[basket + 1] - offsets[basket]);
  }

  // The first call builds the index, in one pass over the baskets and a sort of their times.
  const CartIndex& index() const {
    return lazy_index->Get([&] { return CartIndex(*this); });
  }

  void Save(PartWriter part) const;

  // `model` must have its ids and its metadata. Throws DataLoss.
  static Baskets Load(const ModelData& model, const PartReader& part);
};

}  // namespace walnut::models
