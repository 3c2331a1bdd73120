// Checks for signs that a job succeeded but did not do what the user meant. Each adds at most one warning.
#pragma once

#include "core/peers.h"
#include "jobs/summaries.h"

namespace walnut::jobs {

// Warns if the tuned model does not clearly beat the baseline.
void WarnOfWeakModel(const TrainingFacts& facts, Warnings& warnings);

// Warns if the settings come from a model with features, or are those of features, and the new model has none.
void WarnOfLostFeatures(const TrainOptions& options, const ModelInfo& model, Warnings& warnings);

// Warns if a row of a table has turned the ids of a model with features from integers into text.
void WarnOfTextIds(const Model& before, const Model& after, Warnings& warnings);

// Adds what the log's values mean for training to its summary: the pairs that returns cancel, and warnings of values
// that are probably not what the feedback takes them for.
void JudgeValues(const Log& log, bool are_ratings, const Peers& peers, LogSummary& summary);

// Warns if the model knew none of an update's users and items.
void WarnOfStrangers(const LogSummary& log, const ChangeReport& report, Warnings& warnings);

// Warns if an update moves the latest time so far ahead that the earlier events lose nearly all their weight.
void WarnOfLeap(const ModelInfo& before, const ModelInfo& after, Warnings& warnings);

// Warns if a retrained model is kept though the gate has not passed it.
void WarnOfUnprovenModel(const Gate& gate, Warnings& warnings);

// Returns what to say with a cart's list if the model has no baskets, and otherwise nothing.
std::string NoBasketsWarning(const ModelInfo& model);

}  // namespace walnut::jobs
