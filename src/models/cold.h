// Cold items and users: those that a model knows by their features alone. Each has a row like any other, without pairs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "als/sparse_matrix.h"
#include "models/features/space.h"
#include "models/scorer.h"

namespace walnut::models {

struct ModelData;

// Returns the table's ids without those that a log's filters have removed. Such an id is not new: it has had its
// events, which were too few or too poor, and the model could not keep its users from being offered it again.
std::vector<std::string> UnfilteredIds(const ItemTable& table, const data::Ids& filtered);

// Whether the table has a cell for this id in some column that the space reads.
bool HasFeatures(const features::Space& space, const Attributes& table, std::string_view id);

// Gives a row to each of `ids` that the side's table describes and the model lacks. Adds to `stale` all of them whose
// vectors follow from their features. Does nothing if the side has no features.
void AdmitDescribed(Side side, std::span<const std::string> ids, ModelData& model, StaleRows& stale);

// Call this after a change to the model's ids, pairs or tables, and before the scorer follows it.
void LinkColdRows(ModelData& model);

// Returns the cold rows of a side, in ascending order.
std::vector<int32_t> ColdRows(const ModelData& model, Side side);

// Sets the model's fallback from its pairs. The cold items come last, in the order of their scores for the mean user.
void SetFallback(ModelData& model);

// Brings the scorer and the fallback up to date with the model's ids and pairs.
void FollowChange(const StaleRows& stale, ModelData& model);

// The features that a user's encoding takes in: one row of the model's user features, or no row at all.
using UserFeatures = als::SparseMatrix;

// Whether there is a row, and it has a token of the model's.
bool TellsAnything(const UserFeatures& features);

// Returns the user's stored features. There is no row for a user whose events the training has learnt from.
UserFeatures FeaturesOfUser(const ModelData& model, int32_t user);

}  // namespace walnut::models
