// Checksums catch accidents. The checks here hold even for a file that was made to pass them: whatever loads can be
// asked anything without a read out of bounds.

#include "models/model_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "io/file_bytes.h"
#include "kernels/finite.h"
#include "models/kind.h"
#include "models/kinds/sequence/sequence_kind.h"
#include "models/model_metadata.h"
#include "models/settings.h"
#include "walnut/model.h"

namespace walnut {
namespace {

using models::Factors;
using models::ModelData;

std::vector<int64_t> ShapeOf(const Factors& factors) { return {factors.view().rows(), factors.width()}; }

void AddIds(const std::string& name, const data::Ids& ids, io::SafetensorsWriter& file) {
  const tables::StringIndex::Arrays arrays = ids.index().arrays();
  file.Add(name + ".bytes", arrays.bytes);
  file.Add(name + ".offsets", arrays.offsets);
  file.Add(name + ".slots", arrays.slots);
}

void AddSequence(const ModelData& model, io::SafetensorsWriter& file) {
  AddIds("event_types", model.event_types, file);
  for (const auto& [name, layer] : model.layers) {
    file.Add("network." + name, layer.elements(), ShapeOf(layer));
  }
  const models::Timelines& timelines = model.timelines;
  file.Add("timelines.offsets", timelines.offsets.span());
  file.Add("timelines.items", timelines.items.span());
  file.Add("timelines.types", timelines.types.span());
  file.Add("timelines.times", timelines.times.span());
  file.Add("timelines.sessions", timelines.sessions.span());
}

bool IsTime(int64_t micros) { return data::kMinTime <= micros && micros <= data::kMaxTime; }

bool IsCount(int64_t count) { return 0 <= count && count <= models::kMaxCount; }

bool AreOffsets(std::span<const int64_t> offsets, int64_t groups, int64_t members) {
  return std::ssize(offsets) == groups + 1 && offsets.front() == 0 && offsets.back() == members &&
         std::ranges::is_sorted(offsets);
}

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

class Loader {
 public:
  Loader(SharedArray<char> bytes, std::string source)
      : file_(std::move(bytes), models::kModelFormat, std::move(source)) {}

  Model Load() && {
    ReadMetadata(file_, model_);
    model_.users = Ids("user_ids", model_.info.user_id_type);
    model_.items = Ids("item_ids", model_.info.item_id_type);
    CheckMetadata();
    const int64_t width = models::KindOf(model_.settings()).Width(model_.settings());
    // A small file can claim a width whose k x k systems, which a fold-in makes, would not fit.
    RequireMemory(4 * sizeof(float) * std::pow(width, 2), fmt::format("a model of {} factors", width));
    model_.user_factors = Matrix("user_factors", model_.users.size(), width);
    model_.item_factors = Matrix("item_factors", model_.items.size(), width);
    model_.fallback = Matrix("fallback", model_.items.size(), 1);
    LoadPairs();
    LoadAttributes();
    if (model_.is_sequence()) LoadSequence();
    model_.info.losses = Copy<double>("losses");
    model_.digests = Copy<uint64_t>("digests");
    Require(std::ranges::is_sorted(model_.digests), "digests");
    return MakeModel(std::move(model_));
  }

 private:
  void Require(bool is_sound, std::string_view part) const {
    if (!is_sound) throw file_.Damaged(fmt::format("{} does not fit the rest", Quoted(part)));
  }

  template <typename T>
  std::vector<T> Copy(std::string_view name) const {
    const SharedArray<T> array = file_.Array<T>(name);
    return {array.begin(), array.end()};
  }

  data::Ids Ids(const std::string& name, IdType type = IdType::kText) const {
    const auto bytes = file_.Array<char>(name + ".bytes");
    const auto offsets = file_.Array<uint32_t>(name + ".offsets");
    const auto slots = file_.Array<uint32_t>(name + ".slots");
    try {
      return data::Ids(tables::StringIndex::FromArrays(bytes, offsets, slots), type);
    } catch (const Error& error) {
      throw file_.Damaged(fmt::format("in {}, {}", Quoted(name), error.what()));
    }
  }

  Factors Matrix(std::string_view name, int64_t rows, int64_t width) const {
    SharedArray<float> elements = file_.Array<float>(name);
    Require(std::ssize(elements) == rows * width && kernels::AllFinite(elements.span()), name);
    return {std::move(elements), width};
  }

  void CheckMetadata() const {
    const Settings& settings = model_.settings();
    try {
      models::Validate(settings);
    } catch (const Error& error) {
      throw file_.Damaged(error.what());
    }
    const ModelInfo& info = model_.info;
    Require(IsCount(info.events) && IsCount(info.updates), "events");
    Require(IsTime(info.latest_time.value_or(0)), "latest_time");
    Require(std::isfinite(info.fallback_window_seconds) && info.fallback_window_seconds >= 0,
            "fallback_window_seconds");
    Require(std::isfinite(model_.mean_rating) && std::isfinite(model_.top_rating), "mean_rating");
    Require(std::isfinite(model_.rating_deviation) && model_.rating_deviation > 0, "rating_deviation");
    Require(0 <= model_.trained_items && model_.trained_items <= model_.items.size(), "trained_items");
  }

  void LoadPairs() {
    const data::Interactions& pairs = model_.pairs = {.item_count = model_.items.size(),
                                                      .offsets = file_.Array<int64_t>("pairs.offsets"),
                                                      .items = file_.Array<int32_t>("pairs.items"),
                                                      .strengths = file_.Array<float>("pairs.strengths"),
                                                      .times = file_.Array<int64_t>("pairs.times"),
                                                      .latest_time = model_.info.latest_time.value_or(0)};
    const int32_t users = model_.users.size();
    Require(AreOffsets(pairs.offsets.span(), users, pairs.size()), "pairs.offsets");
    Require(pairs.strengths.empty() || std::ssize(pairs.strengths) == pairs.size(), "pairs.strengths");
    Require(kernels::AllFinite(pairs.strengths.span()), "pairs.strengths");
    Require(std::ssize(pairs.times) == (model_.info.latest_time ? pairs.size() : 0), "pairs.times");
    ParallelFor(users, 8192, [&](int64_t begin, int64_t end) { Require(ArePairsSound(pairs, begin, end), "pairs"); });
  }

  void LoadSequence() {
    model_.event_types = Ids("event_types");
    for (const auto& [name, rows, cols] : LayerShapes(ArchitectureOf(model_))) {
      model_.layers[name] = Matrix("network." + name, rows, cols);
    }
    const models::Timelines& all = model_.timelines = {.offsets = file_.Array<int64_t>("timelines.offsets"),
                                                       .items = file_.Array<int32_t>("timelines.items"),
                                                       .types = file_.Array<int32_t>("timelines.types"),
                                                       .times = file_.Array<int64_t>("timelines.times"),
                                                       .sessions = file_.Array<uint64_t>("timelines.sessions")};
    const size_t events = all.items.size();
    const auto are_within = [](const SharedArray<int32_t>& rows, int32_t begin, int32_t end) {
      return std::ranges::all_of(rows, [&](int32_t row) { return begin <= row && row < end; });
    };
    Require(AreOffsets(all.offsets.span(), model_.users.size(), std::ssize(all.items)), "timelines.offsets");
    Require(are_within(all.items, 0, model_.items.size()), "timelines.items");
    Require(all.types.empty() ||
                (all.types.size() == events && are_within(all.types, data::kNoType, model_.event_types.size())),
            "timelines.types");
    Require(all.times.size() == (model_.info.latest_time ? events : 0) && std::ranges::all_of(all.times, IsTime),
            "timelines.times");
    Require(all.sessions.empty() || all.sessions.size() == events, "timelines.sessions");
  }

  void LoadAttributes() {
    models::Attributes& table = model_.attributes;
    table.ids = Ids("attributes.ids");
    table.columns = Ids("attributes.columns");
    table.texts = Ids("attributes.texts");
    table.cells = file_.Array<int32_t>("attributes.cells");
    const auto is_text = [texts = table.texts.size()](int32_t text) { return 0 <= text && text < texts; };
    Require(std::ssize(table.cells) == int64_t{table.ids.size()} * table.columns.size() &&
                std::ranges::all_of(table.cells, is_text),
            "attributes.cells");
    Require(-1 <= table.title_column && table.title_column < table.columns.size(), "title_column");
  }

  io::SafetensorsReader file_;
  ModelData model_;
};

}  // namespace

io::SafetensorsWriter models::WriterFor(const ModelData& model) {
  io::SafetensorsWriter file(models::kModelFormat);
  WriteMetadata(model, file);
  AddIds("user_ids", model.users, file);
  AddIds("item_ids", model.items, file);
  file.Add("user_factors", model.user_factors.elements(), ShapeOf(model.user_factors));
  file.Add("item_factors", model.item_factors.elements(), ShapeOf(model.item_factors));
  file.Add("fallback", model.fallback.elements());
  file.Add("pairs.offsets", model.pairs.offsets.span());
  file.Add("pairs.items", model.pairs.items.span());
  file.Add("pairs.strengths", model.pairs.strengths.span());
  file.Add("pairs.times", model.pairs.times.span());

  const models::Attributes& attributes = model.attributes;
  AddIds("attributes.ids", attributes.ids, file);
  AddIds("attributes.columns", attributes.columns, file);
  AddIds("attributes.texts", attributes.texts, file);
  file.Add("attributes.cells", attributes.cells.span(), {attributes.ids.size(), attributes.columns.size()});
  file.Add<double>("losses", model.info.losses);
  file.Add<uint64_t>("digests", model.digests);
  if (model.is_sequence()) AddSequence(model, file);
  return file;
}

Model Model::Load(const std::filesystem::path& file, LoadMode mode) {
  return Loader(mode == LoadMode::kMapped ? io::MapFile(file) : io::CopyOfFile(file), file.string()).Load();
}

Model Model::FromBytes(std::string_view bytes) {
  Buffer<char> aligned(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), aligned.data());
  return Loader(SharedArray(std::move(aligned)), "the given data").Load();
}

void Model::Save(const std::filesystem::path& file) const { WriterFor(*data_).Save(file); }

std::string Model::ToBytes() const { return WriterFor(*data_).ToBytes(); }

bool Model::IsModelFile(const std::filesystem::path& file) { return io::HasFormat(file, models::kModelFormat); }

}  // namespace walnut
