// The sequence model's network in a model's terms. The Kind itself is SequenceKind in kind.h.
#pragma once

#include "models/kind.h"
#include "models/kinds/sequence/encoder.h"
#include "models/kinds/sequence/train.h"

namespace walnut::models {

// The network's own defaults fill whatever is left open.
sequence::TrainSettings TrainSettingsOf(const Settings& settings);

sequence::Architecture ArchitectureOf(const ModelData& model);

// A view of both, where `visits` are the timelines' VisitOffsets.
sequence::Histories HistoriesOf(const Timelines& timelines, std::span<const int64_t> visits);

// Throws ResourceExhausted if the users' vectors cannot fit. For calling before the training.
void RequireMemoryForUsers(const ModelData& model);

// Gives the model the network and its settings, and makes its users' vectors. The `untrained` items are placed as new
// ones are.
std::vector<als::EpochRecord> Adopt(sequence::Training training, std::span<const int32_t> untrained, ModelData& model);

// Made on first use, so only for a model that has stopped changing.
const sequence::Encoder& EncoderOf(const ModelData& model);

std::vector<PastEvent> TimelineOf(const ModelData& model, int32_t user);

// A return is no step of the RNN, and a new visit starts it afresh.
void Step(const sequence::Encoder& encoder, const PastEvent& event, sequence::State& state);

}  // namespace walnut::models
