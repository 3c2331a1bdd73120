#include "cluster/files.h"

#include <string_view>
#include <utility>
#include <vector>

#include "cluster/partition.h"
#include "models/model_file.h"

namespace walnut::cluster {
namespace {

// So that all ranks' offsets, end to end, are those of all ranks' elements.
void Rebase(const World& world, SharedArray<int64_t>& offsets) {
  const int64_t before = world.BoundsOf(offsets.span().back())[world.rank()];
  Buffer<int64_t> rebased(offsets.begin() + (world.is_first() ? 0 : 1), offsets.end());
  for (int64_t& offset : rebased) offset += before;
  offsets = SharedArray(std::move(rebased));
}

// An array is left empty if all its elements are `absent`, which may hold on some ranks and not on others.
template <typename T>
void SpellOut(const World& world, SharedArray<T>& array, size_t size, T absent) {
  if (world.Any(!array.empty()) && array.empty()) array = SharedArray(Buffer<T>(size, absent));
}

}  // namespace

void SaveJoined(const World& world, io::SafetensorsWriter file, const std::set<std::string>& joined,
                const std::filesystem::path& path) {
  for (const std::string& name : joined) {
    const io::StoredTensor& own = file.tensors().at(name);
    file.Replace(
        name, world.Sum(own.shape.front()),
        [&world, bytes = own.bytes](FunctionRef<void(std::string_view)> write) { world.StreamToFirst(bytes, write); });
  }
  if (world.is_first()) {
    file.Save(path);
  } else {
    for (const std::string& name : joined) world.StreamToFirst(file.tensors().at(name).bytes, [](std::string_view) {});
  }
  world.RollCall();
}

void SaveModel(const World& world, models::ModelData shard, const std::filesystem::path& path) {
  shard.users = GatherIds(world, shard.users);
  for (SharedArray<int64_t>* offsets : {&shard.pairs.tallies.offsets, &shard.hidden.pairs.offsets}) {
    SpellOut(world, *offsets, shard.pairs.offsets.size(), int64_t{0});
    if (!offsets->empty()) Rebase(world, *offsets);
  }
  Rebase(world, shard.pairs.offsets);
  SpellOut(world, shard.pairs.strengths, shard.pairs.items.size(), 1.0F);
  if (models::Timelines& timelines = shard.timelines; shard.has_timelines()) {
    Rebase(world, timelines.offsets);
    SpellOut(world, timelines.types, timelines.items.size(), data::kNoType);
    SpellOut(world, timelines.sessions, timelines.items.size(), data::kNoSession);
  }
  io::SafetensorsWriter file = models::WriterFor(shard);
  std::set<std::string> by_user = {"user_factors"};
  for (const auto& [name, tensor] : file.tensors()) {
    for (const std::string_view group : {"pairs.", "tallies.", "hidden.", "timelines."}) {
      if (name.starts_with(group)) by_user.insert(name);
    }
  }
  // A later rank without users has no offsets left, so its file lacks the optional parts.
  const std::vector<std::vector<std::string>> names = world.AllGather(std::vector(by_user.begin(), by_user.end()));
  for (const std::string& name : names.front()) {
    if (by_user.insert(name).second) file.Add(name, std::span<const char>());
  }
  SaveJoined(world, std::move(file), by_user, path);
}

}  // namespace walnut::cluster
