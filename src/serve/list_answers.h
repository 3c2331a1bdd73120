// Writes items and lists of them into a response.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "serve/json.h"
#include "serve/routes.h"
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

// Counts the lists of one route and one user as answers, and writes their ids. It may outlive its request's context.
struct AnswerStamp {
  Measurements& measurements;
  ListRoute route;
  std::optional<uint16_t> group;

  // The id is in the body only on request, since equal questions have always had equal bodies.
  bool is_in_body = false;

  void Add(const ServedModel& served, Source source, bool is_empty, JsonWriter& json) const;

  void Add(const ServedModel& served, const Rankings& lists, int64_t q, JsonWriter& json) const {
    Add(served, lists.sources[q], lists.offsets[q] == lists.offsets[q + 1], json);
  }
};

inline AnswerStamp StampOf(const RequestContext& context, ListRoute route) {
  return {context.backend.measurements, route, context.group, context.given["with_answer_id"].number != 0};
}

// Ends a response, with the names that the model lacks if there are any.
Response Finish(JsonWriter& json, std::span<const std::string> unknown);

}  // namespace walnut::serve
