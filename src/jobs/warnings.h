// Signs that a job has done what it was asked, and that this may not be what was meant. Each adds at most one warning.
#pragma once

#include "jobs/summaries.h"

namespace walnut::jobs {

void WarnOfWeakModel(const TrainingFacts& facts, Warnings& warnings);
void WarnOfUnlinkedIds(const ModelInfo& model, Warnings& warnings);
void WarnOfStrangers(const LogSummary& log, const ChangeReport& report, Warnings& warnings);
void WarnOfLeap(const ModelInfo& before, const ModelInfo& after, Warnings& warnings);

}  // namespace walnut::jobs
