// What a list may hold, in terms of rows.
#pragma once

#include <cstdint>
#include <memory>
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
  RowOptions rows() const;

  // The ids that the model lacks, and the conditions that no item meets.
  const std::vector<std::string>& unknown() const { return unknown_; }

 private:
  void KeepCold(const Model& model, Side side);
  std::vector<int32_t> FindRows(const std::vector<std::string>& named, const data::Ids& ids);

  int64_t n_;
  bool include_seen_;
  std::shared_ptr<const std::vector<uint8_t>> allowed_;  // Null without `only`, `where` and `only_cold`.
  std::vector<int32_t> excluded_;
  std::vector<std::string> unknown_;
};

// Indexes the items' attributes now. Otherwise the first filter with a condition on a column waits for its index.
void PrepareFilters(const Model& model);

}  // namespace walnut::models
