// Checksums catch accidents. The checks here also hold for a file that was made to pass the checksums, so that no
// question to a loaded model can read out of bounds.

#include "models/model_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/errors.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "io/file_bytes.h"
#include "io/file_lock.h"
#include "kernels/finite.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "models/model_metadata.h"
#include "models/settings.h"
#include "walnut/model.h"

namespace walnut {
namespace {

using models::AreOffsets;
using models::ModelData;

void AddTimelines(const ModelData& model, models::PartWriter& part) {
  const models::Timelines& timelines = model.timelines;
  part.AddIds("event_types", model.event_types);
  part.AddArray("timelines.offsets", timelines.offsets);
  part.AddArray("timelines.items", timelines.items);
  part.AddArray("timelines.types", timelines.types);
  part.AddArray("timelines.times", timelines.times);
  part.AddArray("timelines.sessions", timelines.sessions);
}

void AddTable(const models::Attributes& table, const std::string& name, io::SafetensorsWriter& file) {
  models::PartWriter part(file, name + ".");
  part.AddIds("ids", table.ids);
  part.AddIds("columns", table.columns);
  part.AddIds("texts", table.texts);
  file.Add(name + ".cells", table.cells.span(), {table.ids.size(), table.columns.size()});
}

void AddFeatures(const ModelData& model, io::SafetensorsWriter& file) {
  models::PartWriter part(file);
  if (!model.item_features.empty()) model.item_features.Save(part.Within("item_features."));
  if (model.user_features.empty()) return;
  AddTable(model.user_attributes, "user_attributes", file);
  model.user_features.Save(part.Within("user_features."));
  part.SetNumber("trained_users", model.trained_users);
}

// These parts are left out where they are empty. A release that does not know them ignores them.
void AddOptionalParts(const ModelData& model, models::PartWriter& part) {
  if (const data::Tallies& tallies = model.pairs.tallies; !tallies.offsets.empty()) {
    part.AddArray("tallies.offsets", tallies.offsets);
    part.AddArray("tallies.items", tallies.items);
    part.AddArray("tallies.times", tallies.times);
    part.AddArray("tallies.sums", tallies.sums);
  }
  if (const models::HiddenPairs& hidden = model.hidden; hidden.has_rows()) {
    part.AddIds("hidden_item_ids", hidden.items);
    part.AddArray("hidden.offsets", hidden.pairs.offsets);
    part.AddArray("hidden.items", hidden.pairs.items);
    part.AddArray("hidden.times", hidden.pairs.times);
  }
  if (model.blocks.items.size() > 0) part.AddIds("blocked_item_ids", model.blocks.items);
  if (model.baskets.size() > 0) model.baskets.Save(part.Within("baskets."));
}

bool IsTime(int64_t micros) { return data::kMinTime <= micros && micros <= data::kMaxTime; }

bool IsCount(int64_t count) { return 0 <= count && count <= models::kMaxCount; }

// Whether the pairs of users [begin, end) are in range, in order and no later than the matrix.
bool ArePairsSound(const data::Interactions& pairs, int64_t begin, int64_t end) {
  for (auto user = static_cast<int32_t>(begin); user < end; ++user) {
    const std::span<const int32_t> items = pairs.ItemsOf(user);
    if (items.empty()) continue;
    if (items.front() < 0 || items.back() >= pairs.item_count) return false;
    if (std::ranges::adjacent_find(items, std::greater_equal()) != items.end()) return false;
  }
  return pairs.times.empty() ||
         std::all_of(pairs.times.begin() + pairs.offsets[begin], pairs.times.begin() + pairs.offsets[end],
                     [&](int64_t time) { return IsTime(time) && time <= pairs.latest_time; });
}

class ModelLoader {
 public:
  ModelLoader(SharedArray<char> bytes, std::string source)
      : file_(std::move(bytes), models::kModelFormat, std::move(source)), part_(file_) {}

  std::string_view checksums() const { return file_.checksums(); }

  Model Load() && {
    ReadMetadata(file_, model_);
    model_.users = part_.Ids("user_ids", model_.info.user_id_type);
    model_.items = part_.Ids("item_ids", model_.info.item_id_type);
    CheckMetadata();
    const models::KindDef& kind = models::KindOf(model_.settings());
    model_.fallback = part_.FiniteMatrix("fallback", model_.items.size(), 1);
    LoadPairs();
    if (file_.tensors().contains("tallies.offsets")) LoadTallies();
    if (file_.tensors().contains("hidden.offsets")) LoadHidden();
    if (file_.tensors().contains("blocked_item_ids.offsets")) model_.blocks.items = part_.Ids("blocked_item_ids");
    if (file_.tensors().contains("delisted_item_ids.offsets")) model_.blocks.delisted = part_.Ids("delisted_item_ids");
    LoadTable("attributes", model_.attributes);
    LoadFeatures();
    if (kind.needs_timelines) LoadTimelines();
    if (kind.keeps_baskets && file_.tensors().contains("baskets.offsets")) {
      model_.baskets = models::Baskets::Load(model_, part_.Within("baskets."));
    }
    model_.scorer = kind.load(model_, model_.settings(), part_);
    model_.info.losses = Copy<double>("losses");
    model_.digests = Copy<uint64_t>("digests");
    part_.Require(std::ranges::is_sorted(model_.digests), "digests");
    return MakeModel(std::move(model_));
  }

 private:
  template <typename T>
  std::vector<T> Copy(std::string_view name) const {
    const SharedArray<T> array = file_.Array<T>(name);
    return {array.begin(), array.end()};
  }

  void CheckMetadata() const {
    const Settings& settings = model_.settings();
    try {
      models::Validate(settings);
    } catch (const Error& error) {
      throw file_.Damaged(error.what());
    }
    const ModelInfo& info = model_.info;
    part_.Require(IsCount(info.events) && IsCount(info.updates), "events");
    part_.Require(IsCount(info.hidden_pairs), "hidden_pairs");
    part_.Require(IsTime(info.latest_time.value_or(0)), "latest_time");
    part_.Require(std::isfinite(info.fallback_window_seconds) && info.fallback_window_seconds >= 0,
                  "fallback_window_seconds");
    part_.Require(0 <= model_.trained_items && model_.trained_items <= model_.items.size(), "trained_items");
  }

  void LoadPairs() {
    const data::Interactions& pairs = model_.pairs = {.item_count = model_.items.size(),
                                                      .offsets = file_.Array<int64_t>("pairs.offsets"),
                                                      .items = file_.Array<int32_t>("pairs.items"),
                                                      .strengths = file_.Array<float>("pairs.strengths"),
                                                      .times = file_.Array<int64_t>("pairs.times"),
                                                      .latest_time = model_.info.latest_time.value_or(0)};
    part_.Require(pairs.strengths.empty() || std::ssize(pairs.strengths) == pairs.size(), "pairs.strengths");
    part_.Require(kernels::AllFinite(pairs.strengths.span()), "pairs.strengths");
    part_.Require(std::ssize(pairs.times) == (model_.info.latest_time ? pairs.size() : 0), "pairs.times");
    CheckRows(pairs, "pairs");
  }

  // Requires a time for each pair, or none.
  void CheckRows(const data::Interactions& pairs, const std::string& name) const {
    const int32_t users = model_.users.size();
    part_.Require(AreOffsets(pairs.offsets.span(), users, pairs.size()), name + ".offsets");
    ParallelFor(users, 8192,
                [&](int64_t begin, int64_t end) { part_.Require(ArePairsSound(pairs, begin, end), name); });
  }

  void LoadTallies() {
    const data::Tallies& tallies = model_.pairs.tallies = {.offsets = file_.Array<int64_t>("tallies.offsets"),
                                                           .items = file_.Array<int32_t>("tallies.items"),
                                                           .times = file_.Array<int64_t>("tallies.times"),
                                                           .sums = file_.Array<float>("tallies.sums")};
    CheckRows({.item_count = model_.items.size(), .offsets = tallies.offsets, .items = tallies.items}, "tallies");
    part_.Require(
        std::ssize(tallies.sums) == data::Tallies::kSums * tallies.size() && kernels::AllFinite(tallies.sums.span()),
        "tallies.sums");
    part_.Require(std::ssize(tallies.times) == data::Tallies::kTimes * tallies.size(), "tallies.times");
    const auto is_sound = [&](int64_t index) {
      const data::Tally tally = tallies.at(index);
      return IsTime(tally.latest) && tally.latest <= model_.pairs.latest_time && tally.logged <= tally.latest;
    };
    bool are_sound = true;
    for (int64_t index = 0; index < tallies.size(); ++index) are_sound &= is_sound(index);
    part_.Require(are_sound, "tallies.times");
  }

  // Hidden events do not move the model's latest time, so they may be later.
  void LoadHidden() {
    model_.hidden.items = part_.Ids("hidden_item_ids");
    const data::Interactions& pairs = model_.hidden.pairs = {.item_count = model_.hidden.items.size(),
                                                             .offsets = file_.Array<int64_t>("hidden.offsets"),
                                                             .items = file_.Array<int32_t>("hidden.items"),
                                                             .times = file_.Array<int64_t>("hidden.times"),
                                                             .latest_time = data::kMaxTime};
    part_.Require(std::ssize(pairs.times) == (model_.info.latest_time ? pairs.size() : 0), "hidden.times");
    CheckRows(pairs, "hidden");
    LinkHiddenItems(model_);
  }

  void LoadTimelines() {
    model_.event_types = part_.Ids("event_types");
    const models::Timelines& all = model_.timelines = {.offsets = file_.Array<int64_t>("timelines.offsets"),
                                                       .items = file_.Array<int32_t>("timelines.items"),
                                                       .types = file_.Array<int32_t>("timelines.types"),
                                                       .times = file_.Array<int64_t>("timelines.times"),
                                                       .sessions = file_.Array<uint64_t>("timelines.sessions")};
    const size_t events = all.items.size();
    const auto are_within = [](const SharedArray<int32_t>& rows, int32_t begin, int32_t end) {
      return std::ranges::all_of(rows, [&](int32_t row) { return begin <= row && row < end; });
    };
    part_.Require(AreOffsets(all.offsets.span(), model_.users.size(), std::ssize(all.items)), "timelines.offsets");
    part_.Require(are_within(all.items, 0, model_.items.size()), "timelines.items");
    part_.Require(all.types.empty() ||
                      (all.types.size() == events && are_within(all.types, data::kNoType, model_.event_types.size())),
                  "timelines.types");
    part_.Require(all.times.size() == (model_.info.latest_time ? events : 0) && std::ranges::all_of(all.times, IsTime),
                  "timelines.times");
    part_.Require(all.sessions.empty() || all.sessions.size() == events, "timelines.sessions");
  }

  void LoadFeatures() {
    using models::features::Space;
    if (file_.tensors().contains("item_features.offsets")) {
      model_.item_features = Space::Load(part_.Within("item_features."), model_.attributes);
    }
    if (file_.tensors().contains("user_features.offsets")) {
      LoadTable("user_attributes", model_.user_attributes);
      model_.user_features = Space::Load(part_.Within("user_features."), model_.user_attributes);
      model_.trained_users = static_cast<int32_t>(part_.WholeNumber("trained_users", model_.users.size()));
    }
    part_.Require(!model_.has_features() || models::KindOf(model_.settings()).learns_features, "model");
  }

  void LoadTable(const std::string& name, models::Attributes& table) const {
    table.ids = part_.Ids(name + ".ids");
    table.columns = part_.Ids(name + ".columns");
    table.texts = part_.Ids(name + ".texts");
    table.cells = file_.Array<int32_t>(name + ".cells");
    const auto is_text = [texts = table.texts.size()](int32_t text) { return 0 <= text && text < texts; };
    part_.Require(std::ssize(table.cells) == int64_t{table.ids.size()} * table.columns.size() &&
                      std::ranges::all_of(table.cells, is_text),
                  name + ".cells");
    part_.Require(-1 <= table.title_column && table.title_column < table.columns.size(), "title_column");
  }

  io::SafetensorsReader file_;
  models::PartReader part_;
  ModelData model_;
};

}  // namespace

io::SafetensorsWriter models::WriterFor(const ModelData& model) {
  // A reader of version 1 would take the cold rows for trained ones, and an update there would lose the features.
  // It would also list the delisted items.
  const bool has_delisted = model.blocks.delisted.size() > 0;
  const int version = std::max(KindOf(model.settings()).format_version, model.has_features() || has_delisted ? 2 : 1);
  io::SafetensorsWriter file({.name = kModelFormat.name, .version = version});
  WriteMetadata(model, file);
  PartWriter part(file);
  part.AddIds("user_ids", model.users);
  part.AddIds("item_ids", model.items);
  file.Add("fallback", model.fallback.elements());
  part.AddArray("pairs.offsets", model.pairs.offsets);
  part.AddArray("pairs.items", model.pairs.items);
  part.AddArray("pairs.strengths", model.pairs.strengths);
  part.AddArray("pairs.times", model.pairs.times);
  // A rank of the cluster writes these even if it has no users, and so no offsets.
  if (KindOf(model.settings()).needs_timelines) AddTimelines(model, part);
  AddOptionalParts(model, part);
  if (has_delisted) part.AddIds("delisted_item_ids", model.blocks.delisted);

  AddTable(model.attributes, "attributes", file);
  AddFeatures(model, file);
  file.Add<double>("losses", model.info.losses);
  file.Add<uint64_t>("digests", model.digests);
  model.scorer->Save(part);
  return file;
}

Model Model::Load(const std::filesystem::path& file, LoadMode mode) {
  ModelLoader loader(mode == LoadMode::kMapped ? io::MapFile(file) : io::CopyOfFile(file), file.string());
  const std::string checksums(loader.checksums());
  Model model = std::move(loader).Load();
  model.data_->known_files->Note(file, model.data_, checksums);
  return model;
}

models::FingerprintedModel models::LoadWithFingerprint(const std::filesystem::path& file) {
  ModelLoader loader(io::CopyOfFile(file), file.string());
  const uint64_t fingerprint = Hash(loader.checksums());
  return {std::move(loader).Load(), fingerprint};
}

Model Model::FromBytes(std::string_view bytes) {
  Buffer<char> aligned(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), aligned.data());
  return ModelLoader(SharedArray(std::move(aligned)), "the given data").Load();
}

void Model::Save(const std::filesystem::path& file) const {
  const io::FileLock turn(file);
  data_->known_files->RequireUnchanged(file, data_);
  data_->known_files->Note(file, data_, WriterFor(*data_).Save(file));
}

std::string Model::ToBytes() const { return WriterFor(*data_).ToBytes(); }

bool Model::IsModelFile(const std::filesystem::path& file) { return io::HasFormat(file, models::kModelFormat); }

}  // namespace walnut
