// What goes in one basket with the items of a cart.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/retrieval/filter.h"
#include "walnut/model.h"

namespace walnut::models {

inline constexpr int64_t kMostCartItems = 1000;

struct Cart {
  // Throws FailedPrecondition for a kind of model that keeps no baskets, and InvalidArgument for too many items.
  Cart(const Model& model, std::span<const std::string> items);

  // Returns the ids that the model lacks, followed by whatever the filter did not know.
  std::vector<std::string> UnknownWith(const Filter& filter) const;

  std::vector<int32_t> rows;  // Distinct and ascending.
  std::vector<std::string> unknown;
};

// Returns the one list for the cart.
Rankings ListForCart(const Model& model, const Cart& cart, const RowOptions& options);

// Indexes the model's baskets now. Otherwise the first cart waits for that.
void PrepareCarts(const Model& model);

}  // namespace walnut::models
