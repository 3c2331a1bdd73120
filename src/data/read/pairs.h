// Pairs for a model to score.
#pragma once

#include <filesystem>

#include "walnut/log.h"

namespace walnut::data {

// ReadPairs, with the user's and the item's column of the model's training log, unless `options` name others or the
// table is plainly of another form.
IdPairs ReadPairsLike(const std::filesystem::path& path, const ReadOptions& options, const ReadOptions& trained);
IdPairs ReadPairsLike(ArrowArrayStream* stream, const ReadOptions& options, const ReadOptions& trained);

}  // namespace walnut::data
