// Reads the (user, item) pairs that a model is asked to score.
#pragma once

#include <filesystem>

#include "walnut/log.h"

namespace walnut::data {

// Like ReadPairs, but takes the user and item columns from `trained`, the options that the model's log was read with.
// Those columns are not used if `options` name others, or if the table clearly has another layout.
IdPairs ReadPairsLike(const std::filesystem::path& path, const ReadOptions& options, const ReadOptions& trained);
IdPairs ReadPairsLike(ArrowArrayStream* stream, const ReadOptions& options, const ReadOptions& trained);

}  // namespace walnut::data
