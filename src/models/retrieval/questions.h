// The steps of Model's questions that others share: a session, and a server, which adds live events and blocked items.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "models/catalogue/search.h"
#include "models/kind.h"
#include "models/retrieval/lists.h"
#include "walnut/model.h"

namespace walnut::models {

inline constexpr int64_t kMostRankedItems = 1'000'000;

// Throws NotFound if the model lacks the id.
int32_t RequireRow(const Model& model, Side side, std::string_view id);

// Throws FailedPrecondition, saying that the model has no such `answers`, unless its kind has the ability.
void RequireAbility(const Model& model, bool KindDef::* ability, std::string_view answers);

// Returns the one list of `rankings` with its ids, and with whatever the filter did not know.
Ranking OnlyListOf(const Model& model, Side side, const Rankings& rankings, const Filter& filter);

// Returns all the items in the query's order, as Model::Rank does.
Ranking RankFor(const Model& model, const Query& query, std::span<const std::string> items);

// Returns the query's list with its ids, and with whatever the filter did not know.
Ranking RankingFor(const Model& model, const Query& query, const Filter& filter);

// Returns the row whose neighbours are asked for. Throws FailedPrecondition if the kind of model has no neighbours, and
// NotFound if the model lacks the id.
int32_t RowForNeighbours(const Model& model, Side side, std::string_view id);

// Throws FailedPrecondition if the kind of model has no explanations, and NotFound if the model lacks the item.
Explanation ExplainEvents(const Model& model, std::span<const PastEvent> history, std::string_view item,
                          const UserFeatures& features = {});

// Returns how many events HistoryOf gives for the user, without reading them.
int64_t HistoryLength(const Model& model, int32_t user);

// Searches the model's items by id and title, with the fallback's favourites first.
ItemMatches FindItems(const Model& model, std::string_view text, int64_t n);

}  // namespace walnut::models
