// The baselines that a model has to beat: ranked lists that need no model.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "eval/content_neighbours.h"
#include "eval/test_set.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// Returns the catalogue's rows in descending order of score. Ties go by the bytes of the id, as in a model's lists.
std::vector<int32_t> Chart(const Model& model, std::span<const float> scores);

struct BaselineRanker {
  std::string name;
  std::string description;
  std::vector<int32_t> chart;  // The whole catalogue, best first.
  bool seen_first = false;     // Whether the user's own items come before the chart, whatever `include_seen` says.

  // If not null, these make the lists, and the chart serves only users for whom they find nothing.
  const ContentNeighbours* content = nullptr;

  // Returns this baseline's top k items for each of the test users [begin, end).
  std::vector<std::vector<int32_t>> Lists(const TestSet& test, int64_t begin, int64_t end,
                                          const EvaluateOptions& options) const;
};

// Returns popularity, then recent popularity if the training times differ, then buy-again if `has_repeats`, and then
// content neighbours if they are given. The result borrows those.
std::vector<BaselineRanker> MakeBaselines(const TestSet& test, bool has_repeats, const ContentNeighbours* content);

}  // namespace walnut::eval
