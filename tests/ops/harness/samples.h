// A valid call of each of Walnut's operators, in random sizes, for the tests that cover the whole registry.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/random.h"
#include "walnut/operator.h"

namespace walnut::test {

struct Sample {
  std::vector<Argument<Tensor>> inputs;
  Attrs attrs;

  // What may change by itself and leave the call valid: the whole shape of an input, as "x"; one of its sizes, as
  // "x:0"; or its shape into one other, as "x:[]".
  std::set<std::string> free;
  std::set<std::string> indices;  // The inputs whose elements have a range.
  bool has_open_shapes = false;   // Constant inputs still leave an output's shape to the run.
  bool has_gradient = true;       // False for a form that lacks the operator's gradient.

  std::optional<Operator> table;  // Makes the table that `table_handle` names.
};

// Sizes run from `smallest` to 4. Empty for an operator that has no sample.
std::optional<Sample> DrawSample(const std::string& type, Random& random, int64_t smallest);

}  // namespace walnut::test
