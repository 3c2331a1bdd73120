// The job of `walnut-cluster train`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "cluster/world.h"
#include "jobs/jobs.h"

namespace walnut::cluster {

// The options that `walnut train` does not have.
struct ClusterOptions {
  int64_t block_rows = 0;                     // See FactorizationOptions.
  std::optional<double> delay_compensation;   // See SequenceOptions.
  std::function<void(std::string_view)> say;  // Receives each line of progress.
};

// The cluster's version of jobs::TrainModel. Every rank must call it with the same arguments. Only the first rank
// touches files other than the log's, and its summary describes the whole job.
jobs::Summary TrainModel(const World& world, std::span<const std::filesystem::path> log, const jobs::Options& options,
                         const ClusterOptions& cluster);

}  // namespace walnut::cluster
