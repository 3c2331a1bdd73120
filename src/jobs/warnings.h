// Checks for signs that a job succeeded but did not do what the user meant. Each adds at most one warning.
#pragma once

#include "jobs/summaries.h"

namespace walnut::jobs {

// Warns if the tuned model does not clearly beat the baseline.
void WarnOfWeakModel(const TrainingFacts& facts, Warnings& warnings);

// Warns if every user or every item has just one event, as when a column of row numbers is read as ids.
void WarnOfUnlinkedIds(const ModelInfo& model, Warnings& warnings);

// Warns if the model knew none of an update's users and items.
void WarnOfStrangers(const LogSummary& log, const ChangeReport& report, Warnings& warnings);

// Warns if an update moves the latest time so far ahead that the earlier events lose nearly all their weight.
void WarnOfLeap(const ModelInfo& before, const ModelInfo& after, Warnings& warnings);

}  // namespace walnut::jobs
