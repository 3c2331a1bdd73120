// Divides a log's files among the processes (peers) that read it. The files are treated as one run of bytes, and each
// peer gets an equal range. Joining the peers' events in rank order therefore gives the log's events in their order.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "core/peers.h"
#include "data/read/cells/table.h"
#include "walnut/log.h"

namespace walnut::data {

// Returns this peer's part of each file. Journals are not divided. Throws InvalidArgument for a pipe, and
// FailedPrecondition unless all peers see the same files and journals.
std::vector<Part> DivideFiles(std::span<const std::filesystem::path> files,
                              std::span<const std::filesystem::path> journals, const ReadOptions& options,
                              const Peers& peers);

}  // namespace walnut::data
