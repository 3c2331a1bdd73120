// The one path of a list, which Model, Session, evaluation, tuning and the server all take: from queries and a filter,
// through the scorer or the fallback, to rankings. Every row that is given must be in range.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "models/retrieval/filter.h"
#include "models/retrieval/query.h"
#include "walnut/results.h"

namespace walnut::models {

// Returns a list for each query, from one pass over the items.
Rankings ListsFor(const Model& model, std::span<const Query> queries, const RowOptions& options);

// Returns a list for each of `users`, which may be kUnknownRow. It works in batches, and reports its progress.
Rankings ListsForUsers(const Model& model, std::span<const int32_t> users, const RowOptions& options);

// Like ListsForUsers, but ranks by the given score of each item, as a baseline does. It arranges nothing.
Rankings ListsByScore(const Model& model, std::span<const float> scores, std::span<const int32_t> users,
                      const RowOptions& options);

// Returns, for each of `rows`, the most similar other items. Requires a kind that has neighbours.
Rankings NeighbourLists(const Model& model, std::span<const int32_t> rows, const RowOptions& options);

// Returns one arranged list of the side's rows, in the order that `best` gives them. `best` must leave out `hidden`,
// which is ascending. A pinned row that it never gives has a score of zero.
Rankings ListBy(const Model& model, Side side, const RowOptions& options, std::span<const int32_t> hidden,
                RowRanker best, Source source = Source::kModel);

// Returns the scores that the query's list would give these items.
ItemList ScoresFor(const Model& model, const Query& query, std::span<const int32_t> items);

// Lets the scorer build whatever speeds up that many lists. Returns how it will scan the items: "float" or "int8".
std::string_view PrepareScan(const Model& model, int64_t expected_lists);

// Returns the score of each pair (users[i], items[i]), or NaN if either is kUnknownRow.
std::vector<float> ScorePairs(const Model& model, std::span<const int32_t> users, std::span<const int32_t> items);

// Returns the scorer's score for the item, even for a query whose list would be the fallback. Requires a query of a
// known user or of a history.
float ScoreItem(const Model& model, const Query& query, int32_t item);

}  // namespace walnut::models
