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

// The best items outside one request's history, by the parts that have to scan the catalogue for them.
struct Scanned {
  ItemList by_factors;
  ItemList by_sequence;
};

// Returns those for each request. On a large catalogue a scan would take longer than all the rest of an answer. A
// part's lists are then left empty, unless a filter is likely to leave the other sources short, or the part is WALS and
// `needs_factors` is set.
std::vector<Scanned> ScanCatalogue(const ModelData& model, const Parts& parts, std::span<const Request> requests,
                                   const ListLimits& limits, bool needs_factors = false);

// Returns at least limits.n candidates if as many items qualify. They are the same for every n up to 100.
Candidates DrawCandidates(const Evidence& evidence, const Scanned& scanned, std::span<const int32_t> hidden,
                          const ListLimits& limits);

}  // namespace walnut::models::blend
