// Lists and scores by row, for code that has no use for ids. Every row given must be in range.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/ids.h"
#include "kernels/top_k.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "walnut/results.h"

namespace walnut::models {

// In place of the row of an id that the model lacks.
inline constexpr int32_t kUnknownRow = tables::StringIndex::kAbsent;

struct RowOptions {
  int64_t n = 10;
  bool include_seen = false;
  std::span<const uint8_t> allowed;                // Zero keeps a row out of every list. Empty allows all.
  const kernels::Int8Items* int8_items = nullptr;  // A copy of the item factors, which gives the same lists sooner.
};

// All that one list depends on.
struct Query {
  std::vector<float> vector;  // Unused by the fallback.
  std::vector<int32_t> seen;  // Ascending.
  Source source = Source::kFallback;
};

Query QueryOfUser(const ModelData& model, int32_t user);

// Both throw InvalidArgument if the history's values are so large that its vector overflows.
Query QueryOfHistory(const ModelData& model, std::span<const PastEvent> history);
Query QueryOfVector(const ModelData& model, std::vector<float> vector, std::span<const PastEvent> history);

// A list for each query, in one pass over the items.
Rankings TopItemsFor(const ModelData& model, std::span<const Query> queries, const RowOptions& options);

// A list for each of `users`. One that is kUnknownRow, or of whom the model has learnt nothing, gets the fallback.
Rankings TopItems(const ModelData& model, std::span<const int32_t> users, const RowOptions& options);

// The same with one score for each item in place of the model's, as a baseline has.
Rankings TopItemsByScore(const ModelData& model, std::span<const float> scores, std::span<const int32_t> users,
                         const RowOptions& options);

// One list.
Rankings TopItemsForHistory(const ModelData& model, std::span<const PastEvent> history, const RowOptions& options);

// For each of `rows`, the others of its side by cosine. A row without a direction has no neighbours.
Rankings Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows, const RowOptions& options);

// The score of each (users[i], items[i]), or NaN if either is kUnknownRow.
std::vector<float> ScorePairs(const ModelData& model, std::span<const int32_t> users, std::span<const int32_t> items);

}  // namespace walnut::models
