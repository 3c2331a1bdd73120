// A user's history as a person would read it: each item once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/history.h"
#include "walnut/model.h"

namespace walnut::models {

// Returns the items of the user's stored pairs and of `news`, the latest first. `user` may be kUnknownRow.
std::vector<SeenItem> SeenItemsOf(const Model& model, int32_t user, std::span<const PastEvent> news);

}  // namespace walnut::models
