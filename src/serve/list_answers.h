// Writes items and lists of them into a response.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "serve/json.h"
#include "walnut/model.h"

namespace walnut::serve {

// It borrows both members.
struct ItemWriter {
  const Model& model;
  std::span<const std::string> shown;  // The attributes to give with each item.

  // Writes the item's members into the current object.
  void AddItem(int32_t row, std::optional<float> score, JsonWriter& json) const;

  // Writes the first `n` items of list number `q`, and its source.
  void AddList(const Rankings& lists, int64_t q, int64_t n, JsonWriter& json) const;
};

// Ends a response, with the names that the model lacks if there are any.
Response Finish(JsonWriter& json, std::span<const std::string> unknown);

}  // namespace walnut::serve
