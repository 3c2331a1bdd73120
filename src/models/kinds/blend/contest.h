// The record of how the blend's rankers and its parts did on held-out users, and of which was chosen.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "models/kinds/blend/signals.h"
#include "models/model_part.h"
#include "walnut/tuning.h"

namespace walnut::models::blend {

// The parts come first, and then the rankers, from the simpler to the richer. Model files store these numbers.
enum class Entrant { kWals, kNeighbours, kPopularity, kOwnItems, kLinear, kNetwork };

inline constexpr auto kEntrantNames =
    std::to_array<std::string_view>({"WALS", "neighbours", "popularity", "own items", "linear ranker", "network"});

inline constexpr int64_t kContestListLength = 20;

// NDCG on lists of new items, and on lists that may also hold the user's own. The second is zero without repeats.
struct ContestScore {
  double new_items = 0;
  double with_repeats = 0;

  double total() const { return new_items + with_repeats; }
};

struct Contest {
  Entrant chosen = Entrant::kWals;
  int64_t lists = 0;         // How many held-out lists there were.
  int64_t scored_lists = 0;  // How many of them were kept from the rankers' training, to score on.
  std::array<std::optional<ContestScore>, kEntrantNames.size()> scores;

  // For a chosen ranker, the share of its total that it loses when a group of signals is set to its mean.
  std::array<std::optional<double>, kGroupNames.size()> losses;

  // Whether the sequence part was asked for, and if it could be tried, the best total with it and without it.
  bool wants_sequence = false;
  std::optional<double> with_sequence;
  std::optional<double> without_sequence;

  static Contest Load(const PartReader& part);
  void Save(PartWriter part) const;

  RankerChoice Describe(const Traits& traits) const;
};

}  // namespace walnut::models::blend
