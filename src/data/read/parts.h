// Divides a log's files among the processes that read it. Each gets an equal stretch of the files' bytes, taken end to
// end, so the events of the peers in their order are the events of the log in its order.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "core/peers.h"
#include "data/read/cells/table.h"
#include "walnut/log.h"

namespace walnut::data {

// This peer's part of each file. Throws InvalidArgument for a pipe, and FailedPrecondition unless all peers see the
// same files and journals, which are not divided.
std::vector<Part> DivideFiles(std::span<const std::filesystem::path> files,
                              std::span<const std::filesystem::path> journals, const ReadOptions& options,
                              const Peers& peers);

}  // namespace walnut::data
