// The first step of a list: a user, a history or a followed visit becomes a query.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/cold.h"
#include "models/history.h"
#include "models/scorer.h"
#include "walnut/model.h"

namespace walnut::models {

// All that one list depends on, apart from the filter. It is only for the model that made it.
struct Query {
  Encoding encoding;
  std::vector<int32_t> seen;  // The items of the history, hidden ones included, ascending.
  std::vector<int32_t> own;   // Those of them that are learnt from, ascending.
  Source source = Source::kFallback;
};

// Whether the model knows the user, who may be kUnknownRow, by features alone.
bool IsColdUser(const Model& model, int32_t user);

// Returns the user's stored features, as FeaturesOfUser does. The user may be kUnknownRow.
UserFeatures FeaturesOf(const Model& model, int32_t user);

// Translates a caller's features. Each that the model lacks is added to `unknown`. Throws InvalidArgument for too many.
UserFeatures FeaturesOf(const Model& model, std::span<const Feature> given, std::vector<std::string>& unknown);

inline constexpr int64_t kMostGivenFeatures = 1000;

// A user who is kUnknownRow, or of whom the model has learnt nothing, gets the fallback.
Query QueryOfUser(const Model& model, int32_t user);

// Throws InvalidArgument if the history's values are so large that its encoding overflows.
Query QueryOfHistory(const Model& model, std::span<const PastEvent> history, const UserFeatures& features = {});

// For a caller who has encoded the history already, event by event. `history` has only the events that were encoded.
Query QueryOfEncoding(const Model& model, Encoding encoding, std::span<const PastEvent> history);

// Adds to the query's seen items all that the user has seen, and the items of `events`. `user` may be kUnknownRow.
void AlsoHide(const Model& model, int32_t user, std::span<const PastEvent> events, Query& query);

// Returns a follower with an empty history, or null if this kind of model cannot update an encoding incrementally. The
// model must outlive it.
std::unique_ptr<Follower> Follow(const Model& model);

}  // namespace walnut::models
