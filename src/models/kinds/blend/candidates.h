// Chooses the few hundred items that the ranker orders for one list.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/kinds/blend/evidence.h"

namespace walnut::models::blend {

// One list to draw candidates for. It borrows both members.
struct Request {
  const Profile* profile = nullptr;
  std::span<const int32_t> hidden;  // Items to leave out, in ascending order.
};

struct Candidates {
  std::vector<int32_t> items;
  int64_t own = 0;  // The first this many are items of the history.
};

// Returns WALS's best items outside each request's history, for DrawCandidates. It scans the catalogue, which on a
// large one would take longer than all the rest of an answer. Those lists are then left empty, unless a filter is
// likely to leave the other sources short, or `is_required` is set.
std::vector<ItemList> ScanFactors(const ModelData& model, const Parts& parts, std::span<const Request> requests,
                                  const ListLimits& limits, bool is_required = false);

// Returns at least limits.n candidates if as many items qualify. They are the same for every n up to 100.
Candidates DrawCandidates(const Evidence& evidence, const ItemList& by_factors, std::span<const int32_t> hidden,
                          const ListLimits& limits);

}  // namespace walnut::models::blend
