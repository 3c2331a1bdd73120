// What a list may hold, in terms of rows.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/scorer.h"
#include "walnut/model.h"

namespace walnut::models {

struct RowOptions {
  ListLimits limits;
  bool include_seen = false;
};

// ListOptions, translated from ids and conditions into the rows of one side.
class Filter {
 public:
  // Throws InvalidArgument for a length below 1, or for a condition on a column that the model lacks.
  Filter(const Model& model, const ListOptions& options, Side side = Side::kItems);

  // The result borrows from this filter.
  RowOptions rows() const { return {.limits = {.n = n_, .allowed = allowed_}, .include_seen = include_seen_}; }

  // The ids that the model lacks, and the conditions that no item meets.
  const std::vector<std::string>& unknown() const { return unknown_; }

 private:
  void Mark(const std::vector<std::string>& named, const data::Ids& ids, uint8_t allowed);
  void Require(const ModelData& model, const Condition& condition);

  int64_t n_;
  bool include_seen_;
  std::vector<uint8_t> allowed_;  // Empty if every row is allowed.
  std::vector<std::string> unknown_;
};

}  // namespace walnut::models
