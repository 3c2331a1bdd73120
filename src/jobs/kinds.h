// Which options go with which kind of model, as the kinds' tables of settings say.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/kind.h"
#include "walnut/train.h"

namespace walnut::jobs {

// Returns the model that was given, else that of `settings_from`, else the default.
ModelKind ModelOf(const TrainOptions& options);

// Returns the kind that `model` means under these options' feedback. If there is none, it returns the first kind of
// that name, and leaves the error to models::Validate.
const models::KindDef& KindFor(ModelKind model, const TrainOptions& options);

// Throws UsageError for an option that none of these models takes.
void RequireMeaningful(const TrainOptions& options, std::span<const ModelKind> models);

bool NamesBaskets(const ReadOptions& read);

// Throws UsageError if the options name baskets, and none of these models keeps them.
void RequireUseForBaskets(const ReadOptions& read, std::span<const ModelKind> models);

// Returns a warning if these models take some of the given settings only to ignore them.
std::vector<std::string> WarnOfIdleSettings(const TrainOptions& options, std::span<const ModelKind> models);

// Returns the options for one of several models that were asked for together, without those meant for the others.
TrainOptions OptionsFor(ModelKind model, TrainOptions options);

}  // namespace walnut::jobs
