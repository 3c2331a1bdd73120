#pragma once

#include <filesystem>
#include <span>

#include "data/finish_log.h"
#include "walnut/log.h"

namespace walnut::data {

// Does the work of ReadLog on one peer of a cluster. It reads this peer's part of the files, and returns the events
// that the peer holds after `spread.regroup`. The summary, the options and the digests describe the whole log.
Log ReadLogPart(std::span<const std::filesystem::path> paths, const ReadOptions& options, const Spread& spread);

}  // namespace walnut::data
