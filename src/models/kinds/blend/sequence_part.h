// The sequence model as an optional part of the blend.
#pragma once

#include <memory>
#include <span>

#include "models/model_data.h"
#include "models/scorer.h"
#include "models/setting.h"

namespace walnut::models::blend {

// The blend tries the part if this setting of it has a value. --effort thorough gives it one, so that the summary's
// flags and a retraining try the part again.
const Setting& SequencePartSetting();
bool WantsSequencePart(const Settings& settings);
void AskForSequencePart(Settings& settings);

// `settings` are the blend's. The part chooses its other settings for itself.
std::shared_ptr<const Scorer> FitSequencePart(const ModelData& model, const Settings& settings);

void SaveSequencePart(const Scorer& sequence, PartWriter part);
std::shared_ptr<const Scorer> LoadSequencePart(const ModelData& model, const PartReader& part);

// Encodes a history in the order of its times, as the blend's other parts read it.
Encoding EncodeInOrder(const Scorer& sequence, const ModelData& model, std::span<const PastEvent> history);

// Returns the items' embeddings without their priors. The ranker has better signals of popularity than those.
MatrixView<const float> EmbeddingsOf(const Scorer& sequence);

}  // namespace walnut::models::blend
