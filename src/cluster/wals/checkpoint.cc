#include "cluster/wals/checkpoint.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cluster/files.h"
#include "core/errors.h"
#include "io/file_bytes.h"
#include "models/model_metadata.h"
#include "models/settings.h"

namespace walnut::cluster {
namespace {

std::span<float> Elements(Matrix<float>& matrix) {
  return {matrix.view().data(), static_cast<size_t>(matrix.rows() * matrix.cols())};
}

// Tells one log from another, however its events are divided into files.
std::vector<uint64_t> Fingerprint(const World& world, const models::ModelData& shard) {
  return {std::accumulate(shard.digests.begin(), shard.digests.end(), uint64_t{0}),
          static_cast<uint64_t>(shard.info.events), world.Sum<uint64_t>(shard.users.size()),
          static_cast<uint64_t>(shard.items.size()), world.Sum<uint64_t>(shard.pairs.size())};
}

}  // namespace

void SaveCheckpoint(const World& world, const models::ModelData& shard, Factorization& factors,
                    const std::vector<als::EpochRecord>& epochs, const std::filesystem::path& path) {
  const std::vector<uint64_t> fingerprint = Fingerprint(world, shard);
  std::vector<double> history;
  for (const als::EpochRecord& epoch : epochs) history.insert(history.end(), {epoch.loss, epoch.seconds});
  io::SafetensorsWriter file(kWalsCheckpoint);
  WriteMetadata(shard, file);
  file.Add<uint64_t>("log", fingerprint);
  file.Add<double>("epochs", history, {std::ssize(epochs), 2});
  file.Add<float>("user_factors", Elements(factors.users()), {factors.users().rows(), factors.users().cols()});
  file.Add<float>("item_factors", Elements(factors.items()), {factors.items().rows(), factors.items().cols()});
  SaveJoined(world, std::move(file), {"item_factors", "user_factors"}, path);
}

Checkpoint::Checkpoint(const World& world, std::filesystem::path path) : world_(world), path_(std::move(path)) {
  models::ModelData stored;
  if (world.is_first()) {
    if (!std::filesystem::exists(path_)) {
      throw NotFound("there is no checkpoint {} to resume from; leave out --resume to start afresh", path_.string());
    }
    file_.emplace(io::MapFile(path_), kWalsCheckpoint, path_.string(), io::PageOut);
    ReadMetadata(*file_, stored);
  }
  settings_ = world.Broadcast(stored.settings());
}

std::vector<als::EpochRecord> Checkpoint::Restore(const models::ModelData& shard, Factorization& factors) const {
  const std::vector<uint64_t> fingerprint = Fingerprint(world_, shard);
  SharedArray<double> history;
  if (file_) {
    history = file_->Array<double>("epochs");
    Settings settings = shard.settings();
    const int epochs = std::exchange(settings.epochs, settings_.epochs);
    const std::string_view difference = !std::ranges::equal(file_->Array<uint64_t>("log"), fingerprint) ? "another log"
                                        : settings != settings_            ? "other settings"
                                        : epochs < std::ssize(history) / 2 ? "more epochs than --epochs"
                                                                           : "";
    if (!difference.empty()) {
      throw FailedPrecondition("{} is the checkpoint of a training with {}; leave out --resume to start afresh",
                               path_.string(), difference);
    }
  }
  Scatter("user_factors", factors.users());
  Scatter("item_factors", factors.items());
  const Buffer<double> shared = world_.AllGather(history.span()).elements;
  std::vector<als::EpochRecord> epochs;
  for (size_t i = 0; i + 1 < shared.size(); i += 2) epochs.push_back({.seconds = shared[i + 1], .loss = shared[i]});
  return epochs;
}

void Checkpoint::Scatter(std::string_view name, Matrix<float>& own) const {
  const std::span<char> bytes(reinterpret_cast<char*>(own.view().data()), Elements(own).size_bytes());
  const auto all_bytes = world_.Sum<uint64_t>(bytes.size());
  std::string_view rest = file_ ? file_->Find(name).bytes : "";
  if (file_ && rest.size() != all_bytes) throw file_->Damaged(fmt::format("{} does not fit the rest", Quoted(name)));
  std::string_view piece;
  world_.StreamFromFirst(bytes, [&](size_t count) {
    io::PageOut(piece);
    piece = rest.substr(0, count);
    rest.remove_prefix(count);
    return piece;
  });
}

}  // namespace walnut::cluster
