#pragma once

#include <filesystem>
#include <span>

#include "data/finish_log.h"
#include "walnut/log.h"

namespace walnut::data {

// ReadLog for one of several peers. It reads its part of the files, and returns the events that `spread.regroup` leaves
// it. The summary, the options and the digests are those of the whole log.
Log ReadLogPart(std::span<const std::filesystem::path> paths, const ReadOptions& options, const Spread& spread);

}  // namespace walnut::data
