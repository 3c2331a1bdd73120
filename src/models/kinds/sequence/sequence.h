// The steps of the sequence model's fit that the cluster shares.
#pragma once

#include <span>

#include "models/kind.h"
#include "models/kinds/sequence/train.h"
#include "models/model_data.h"

namespace walnut::models {

// The network's own defaults fill whatever the settings leave open.
sequence::TrainSettings TrainSettingsOf(const Settings& settings);

sequence::Architecture ArchitectureOf(const ModelData& model, const Settings& settings);

// Returns a view of both arguments. `visits` must be the timelines' VisitOffsets.
sequence::Histories HistoriesOf(const Timelines& timelines, std::span<const int64_t> visits);

// Throws ResourceExhausted if the users' vectors cannot fit in memory, so call it before the training.
void RequireMemoryForUsers(const ModelData& model, const Settings& settings);

// Makes the scorer from a trained network, and records the settings that the training chose. The `untrained` items are
// placed as new items are.
FittedScorer Adopt(const ModelData& model, const Settings& given, sequence::Training training,
                   std::span<const int32_t> untrained);

}  // namespace walnut::models
