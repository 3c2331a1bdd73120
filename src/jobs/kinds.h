// Which options go with which kind of model.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "walnut/train.h"

namespace walnut::jobs {

// The one that was given, else that of `settings_from`, else WALS.
ModelKind KindOf(const TrainOptions& options);

// Throws UsageError for an option that means nothing to any of these kinds.
void RequireMeaningful(const TrainOptions& options, std::span<const ModelKind> kinds);

// A warning if some of the settings of WALS are given and do nothing, as under popularity or explicit feedback. These
// are no error, so that a command can be tried with another kind as it stands.
std::vector<std::string> WarnOfIdleSettings(const TrainOptions& options, std::span<const ModelKind> kinds);

// For one of several kinds that were asked for together: the options without those that are for the others.
TrainOptions OptionsFor(ModelKind kind, TrainOptions options);

}  // namespace walnut::jobs
