// What a list may hold and how it is arranged, in terms of rows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/retrieval/arrange.h"
#include "models/scorer.h"
#include "walnut/model.h"

namespace walnut::models {

inline constexpr int64_t kMostOffset = 10'000;
inline constexpr int64_t kMostPins = 100;
inline constexpr int64_t kMostCaps = 8;
inline constexpr int64_t kMostBoosts = 16;
inline constexpr int64_t kMostPlaces = 1000;
inline constexpr int64_t kMostShownColumns = 64;

struct RowOptions {
  ListLimits limits;
  bool include_seen = false;
  bool only_seen = false;
  const Arrangement* arrangement = nullptr;  // Null for a list that goes by score alone.

  // Whether the list is the plain best `limits.n` of the catalogue.
  bool is_plain() const { return !limits.has_filter() && !only_seen && arrangement == nullptr; }

  // Returns the limits with which the list first asks for its rows.
  ListLimits first_round() const { return arrangement != nullptr ? FirstRound(*arrangement, limits) : limits; }
};

// ListOptions, translated from ids and conditions into the rows of one side. The model must outlive it.
class Filter {
 public:
  // `subjects` are the items that the question is about, for a question about items. Throws InvalidArgument for an
  // option past its limit, or one that does not suit the question or the model's columns.
  Filter(const Model& model, const ListOptions& options, Side side = Side::kItems,
         std::optional<std::span<const int32_t>> subjects = std::nullopt);

  // The result borrows from this filter.
  RowOptions rows() const;

  // The ids that the model lacks, and the conditions that no item meets.
  const std::vector<std::string>& unknown() const { return unknown_; }

 private:
  using Subjects = std::optional<std::span<const int32_t>>;

  void KeepMatching(std::span<const Condition> conditions, Subjects subjects);
  void KeepCold(const Model& model);
  void KeepNamed(std::span<const int32_t> rows, int32_t row_count);
  void Arrange(const ListOptions& options, const data::Ids& ids, Subjects subjects);
  std::vector<int32_t> FindRows(const std::vector<std::string>& named, const data::Ids& ids);

  int64_t n_;
  bool include_seen_;
  bool only_seen_;
  std::shared_ptr<const ItemMask> allowed_;  // Null without `only`, `where` and `only_cold`.
  std::vector<int32_t> excluded_;
  Arrangement arrangement_;
  std::vector<std::string> unknown_;
};

// Whether some rule compares with the item that a question is about, so that each item needs a filter of its own.
bool DependsOnSubject(const ListOptions& options);

// Returns the attributes that `names` asks to show, each once and as the model spells it. One name may list several,
// with commas. Throws InvalidArgument for a column that the model lacks, or for too many.
std::vector<std::string> ShownColumns(const Model& model, std::span<const std::string> names);

// Indexes the items' attributes now. Otherwise the first filter with a condition on a column waits for its index.
void PrepareFilters(const Model& model);

}  // namespace walnut::models
