// The baselines that a model has to beat: ranked lists that need no model.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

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

  // Replaces `list` with this baseline's top k items for a test user.
  void List(const TestSet& test, int64_t user, const EvaluateOptions& options, std::vector<int32_t>& list) const;
};

// Returns popularity, then recent popularity if the training times differ, and then buy-again if `has_repeats`.
std::vector<BaselineRanker> MakeBaselines(const TestSet& test, bool has_repeats);

}  // namespace walnut::eval
