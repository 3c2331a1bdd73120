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

// What `walnut train` lacks.
struct ClusterOptions {
  int64_t block_rows = 0;                     // See Factorization.
  std::optional<double> delay_compensation;   // See SequenceOptions.
  std::function<void(std::string_view)> say;  // Gets lines of progress.
};

// jobs::TrainModel, on every rank with the same arguments. The first rank alone touches files other than the log's, and
// its summary is the job's.
jobs::Summary TrainModel(const World& world, std::span<const std::filesystem::path> log, const jobs::Options& options,
                         const ClusterOptions& cluster);

}  // namespace walnut::cluster
