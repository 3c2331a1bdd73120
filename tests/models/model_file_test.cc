#include "models/model_file.h"

#include <cmath>
#include <cstring>
#include <functional>
#include <map>

#include "kinds.h"
#include "support/files.h"

namespace walnut::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Written by the first release from OddModel(). Never write it again: it shows that old files keep loading.
constexpr std::string_view kVersion1 = "fuzz/corpus/model/version1.walnut";

const Strings kOddIds = {"007", "7", "é", "9007199254740993", "a,\"b\"", "two\nlines", std::string("\xFF\0", 2)};

const ReadOptions kOddOptions = {.user_column = "caf\xE9 100%",
                                 .event_weights = {{"view", 0.1}, {"b\xFCy", 5}},
                                 .min_value = -0.5,
                                 .min_user_events = 1,
                                 .skip_bad_rows = true,
                                 .delimiter = "\t",
                                 .date_order = DateOrder::kDayFirst};

Model OddModel() {
  std::vector<Event> events = {{"bob", "7", 1.0F, kDay}};
  for (const std::string& id : kOddIds) events.push_back({"ann", id, 2.0F, 2 * kDay});
  const Model model = models::Fit(Log::FromEvents(events, kOddOptions), {.factors = 2, .epochs = 2, .seed = ~0ULL});
  return model.UpdateItems({{"7", "é"}, {"title"}, {{"Seven", "Acute"}}, 0}).model;
}

// A model's file taken apart, to be put together again with valid checksums.
struct Parts {
  explicit Parts(const Model& model) {
    const std::string bytes = model.ToBytes();
    const io::SafetensorsReader file(SharedArray(Buffer<char>(bytes.begin(), bytes.end())), models::kModelFormat, "");
    metadata = file.metadata();
    for (const auto& [name, tensor] : file.tensors()) tensors[name] = {tensor.type, std::string(tensor.bytes)};
  }

  template <typename T>
  void Set(const std::string& name, size_t index, T value) {
    std::memcpy(&tensors.at(name).second.at(index * sizeof(T)), &value, sizeof(T));
  }

  void DropLastEightBytes(const std::string& name) {
    std::string& bytes = tensors.at(name).second;
    bytes.resize(bytes.size() - 8);
  }

  Model Load() const {
    io::SafetensorsWriter file(models::kModelFormat);
    for (const auto& [key, value] : metadata) file.Set(key, value);
    for (const auto& [name, tensor] : tensors) {
      const auto& [type, bytes] = tensor;
      file.Add(name, {type, {std::ssize(bytes) * 8 / std::stoi(type.substr(1))}, bytes});
    }
    return Model::FromBytes(file.ToBytes());
  }

  io::Metadata metadata;
  std::map<std::string, std::pair<std::string, std::string>> tensors;  // The type and the bytes.
};

TEST_P(EveryKind, ALoadedModelIsTheSavedOneEvenOnceItsFileIsGone) {
  const TempFolder folder;
  for (const LoadMode mode : {LoadMode::kMapped, LoadMode::kCopied}) {
    model_.Save(folder / "saved");
    fs::rename(folder / "saved", folder / "moved");
    EXPECT_TRUE(Model::IsModelFile(folder / "moved"));
    const Model loaded = Model::Load(folder / "moved", mode);
    loaded.Forget({"u0"}).model.Save(folder / "moved");
    fs::remove(folder / "moved");
    EXPECT_EQ(loaded.info().settings, model_.info().settings);
    EXPECT_EQ(loaded.RecommendAll().scores, model_.RecommendAll().scores);
    EXPECT_EQ(loaded.Recommend("stranger").items, model_.Recommend("stranger").items);
    EXPECT_EQ(loaded.RecommendForHistory({{"i1"}}).items, model_.RecommendForHistory({{"i1"}}).items);
    EXPECT_TRUE(loaded.ToBytes() == model_.ToBytes());
  }
}

TEST(ModelFile, ASequenceModelWhosePartsDoNotFitIsRefused) {
  const Event events[] = {
      {"ann", "a", {}, kDay, "view", "1"}, {"ann", "b", {}, kDay, "buy", "1"}, {"bob", "b", {}, 0, "buy", "2"}};
  const Parts sound(models::Fit(Log::FromEvents(events), {.model = ModelKind::kSequence, .factors = 2, .epochs = 1}));
  EXPECT_THAT(sound.Load().info().event_types, testing::ElementsAre("buy", "view"));
  const auto is_refused = [&](const std::string& name, const std::function<void(Parts&)>& damage) {
    Parts parts = sound;
    damage(parts);
    return Fails([&] { parts.Load(); }, ErrorCode::kDataLoss, {name});
  };
  for (const std::string name : {"timelines.offsets", "timelines.types", "timelines.times", "timelines.sessions",
                                 "network.rnn/context_weights"}) {
    EXPECT_TRUE(is_refused(name, [&](Parts& parts) { parts.DropLastEightBytes(name); }));
  }
  for (const std::string name : {"timelines.items", "timelines.types"}) {
    for (const int32_t row : {-2, 2}) EXPECT_TRUE(is_refused(name, [&](Parts& parts) { parts.Set(name, 1, row); }));
  }
  EXPECT_TRUE(is_refused("network.fc/bias", [](Parts& parts) { parts.Set("network.fc/bias", 0, NAN); }));
}

TEST(ModelFile, ABlendWhosePartsDoNotFitIsRefused) {
  const Settings settings = {.model = ModelKind::kBlend, .factors = 2, .epochs = 1, .ranker = RankerKind::kNetwork};
  const Parts sound(models::Fit(Log::FromEvents(TasteEvents()), settings));
  const auto is_refused = [&](const std::string& name, const std::function<void(Parts&)>& damage) {
    Parts parts = sound;
    damage(parts);
    return Fails([&] { parts.Load(); }, ErrorCode::kDataLoss, {name});
  };
  for (const std::string name : {"neighbours.offsets", "neighbours.weights", "neighbours.boosts", "transitions.offsets",
                                 "items.facts", "items.chart", "gramian", "ranker.scaling", "ranker.layer1.weights"}) {
    EXPECT_TRUE(is_refused(name, [&](Parts& parts) { parts.DropLastEightBytes(name); }));
  }
  for (const std::string name :
       {"neighbours.targets", "transitions.targets", "users_of_items.targets", "items.chart"}) {
    for (const int32_t row : {-1, 90}) EXPECT_TRUE(is_refused(name, [&](Parts& parts) { parts.Set(name, 1, row); }));
  }
  for (const std::string key : {"traits.timing", "traits.span", "ranker.layers", "contest.chosen"}) {
    EXPECT_TRUE(is_refused(key, [&](Parts& parts) { parts.metadata.at(key) = "-1"; }));
  }
  EXPECT_TRUE(is_refused("ranker.signals", [](Parts& parts) { parts.metadata.at("traits.timing") = "0"; }));
}

TEST(ModelFile, BasketsThatDoNotFitAreRefused) {
  const Event events[] = {{"ann", "a", {}, kDay}, {"ann", "b", {}, kDay}, {"bob", "a", {}, 0}, {"bob", "b", {}, 0}};
  const Parts sound(models::Fit(Log::FromEvents(events), {.model = ModelKind::kNeighbours}));
  const auto is_refused = [&](const std::string& name, const std::function<void(Parts&)>& damage) {
    Parts parts = sound;
    damage(parts);
    return Fails([&] { parts.Load(); }, ErrorCode::kDataLoss, {name});
  };
  for (const std::string name : {"baskets.offsets", "baskets.keys", "baskets.times"}) {
    EXPECT_TRUE(is_refused(name, [&](Parts& parts) { parts.DropLastEightBytes(name); }));
  }
  for (const std::string name : {"baskets.items", "baskets.owners"}) {
    for (const int32_t row : {-2, 2}) EXPECT_TRUE(is_refused(name, [&](Parts& parts) { parts.Set(name, 1, row); }));
  }
  EXPECT_TRUE(is_refused("baskets.items", [](Parts& parts) { parts.Set("baskets.items", 1, 0); }));
  EXPECT_TRUE(is_refused("baskets.times", [](Parts& parts) { parts.Set("baskets.times", 0, data::kMaxTime + 1); }));
}

TEST(ModelFile, IdsAndOptionsComeBackByteForByte) {
  for (const Model& model : {Model::FromBytes(OddModel().ToBytes()), Model::Load(kVersion1)}) {
    EXPECT_THAT(SeenBy(model, "ann"), testing::UnorderedElementsAreArray(kOddIds));
    for (const std::string& id : kOddIds) EXPECT_EQ(model.ItemId(model.FindItem(id).value()), id);
    EXPECT_EQ(model.Title(*model.FindItem("é")), "Acute");
    EXPECT_EQ(model.info().read_options, kOddOptions);
    EXPECT_EQ(model.later_read_options().min_user_events, 0);
    EXPECT_EQ(model.info().settings.seed, ~0ULL);
    EXPECT_EQ(model.info().latest_time, 2 * kDay);
    EXPECT_EQ(model.info().losses.size(), 2);
    EXPECT_EQ(model.Recommend("bob").items.size(), 6);
  }
}

TEST(ModelFile, MappedFactorsAreTheFilesOwnPagesAndCopiedOnesAreNot) {
  const TempFolder folder;
  const Model model = OddModel();
  model.Save(folder / "model");
  const Model mapped = Model::Load(folder / "model");
  const Model copied = Model::Load(folder / "model", LoadMode::kCopied);
  folder.Write("model", std::string(fs::file_size(folder / "model"), '\0'));  // In place, as `cp` does.
  ASSERT_NE(model.item_factors()(0, 0), 0);
  EXPECT_EQ(mapped.item_factors()(0, 0), 0);
  EXPECT_EQ(copied.Recommend("bob").items, model.Recommend("bob").items);
}

TEST(ModelFile, OneFlippedByteAnywhereIsRefused) {
  const std::string intact = OddModel().ToBytes();
  for (size_t at = 0; at < intact.size(); ++at) {
    std::string flipped = intact;
    flipped[at] = static_cast<char>(~flipped[at]);
    ASSERT_TRUE(Fails([&] { Model::FromBytes(flipped); }, ErrorCode::kDataLoss)) << at;
  }
}

TEST(ModelFile, OtherFilesAreRefusedByName) {
  const TempFolder folder;
  const fs::path log = folder.Write("log.csv", "user,item\n1,2\n");
  EXPECT_FALSE(Model::IsModelFile(log));
  EXPECT_TRUE(Fails([&] { Model::Load(log); }, ErrorCode::kDataLoss, {"log.csv", "not a walnut model"}));
  EXPECT_TRUE(Fails([&] { Model::Load(folder.Write("none", "")); }, ErrorCode::kDataLoss, {"none", "empty"}));
  EXPECT_TRUE(Fails([&] { Model::Load(folder / "absent"); }, ErrorCode::kNotFound, {"absent"}));
}

TEST(ModelFile, LaterReleasesMayAddPartsOrRaiseTheVersion) {
  Parts parts(OddModel());
  parts.metadata["novelty"] = "1";
  parts.tensors["novelty"] = {"U8", "new"};
  EXPECT_EQ(parts.Load().Recommend("bob").items, OddModel().Recommend("bob").items);
  parts.metadata["version"] = std::to_string(models::kModelFormat.version + 1);
  EXPECT_TRUE(Fails([&] { parts.Load(); }, ErrorCode::kFailedPrecondition, {"newer Walnut"}));
}

TEST(ModelFile, PartsThatDoNotFitEachOtherAreRefusedDespiteValidChecksums) {
  const std::pair<const char*, std::function<void(Parts&)>> cases[] = {
      {"user_factors", [](Parts& parts) { parts.metadata["factors"] = "3"; }},
      {"--factors", [](Parts& parts) { parts.metadata["factors"] = "0"; }},
      {"factors", [](Parts& parts) { parts.metadata["factors"] = "2x"; }},
      {"solver", [](Parts& parts) { parts.metadata["solver"] = "guess"; }},
      {"title_column", [](Parts& parts) { parts.metadata["title_column"] = "1"; }},
      {"trained_items", [](Parts& parts) { parts.metadata["trained_items"] = "8"; }},
      {"latest_time", [](Parts& parts) { parts.metadata["latest_time"] = "-9223372036854775808"; }},
      {"pairs.times", [](Parts& parts) { parts.metadata["latest_time"] = ""; }},
      {"read.delimiter", [](Parts& parts) { parts.metadata["read.delimiter"] = "%4"; }},
      {"item_factors", [](Parts& parts) { parts.Set<float>("item_factors", 3, NAN); }},
      {"user_factors", [](Parts& parts) { parts.Set<float>("user_factors", 0, -INFINITY); }},
      {"item_factors", [](Parts& parts) { parts.tensors["item_factors"].first = "I32"; }},
      {"fallback", [](Parts& parts) { parts.tensors.erase("fallback"); }},
      {"fallback", [](Parts& parts) { parts.DropLastEightBytes("fallback"); }},
      {"pairs.offsets", [](Parts& parts) { parts.Set<int64_t>("pairs.offsets", 1, int64_t{1} << 32); }},
      {"pairs.offsets", [](Parts& parts) { parts.DropLastEightBytes("pairs.offsets"); }},
      {"pairs.strengths", [](Parts& parts) { parts.DropLastEightBytes("pairs.strengths"); }},
      {"pairs", [](Parts& parts) { parts.Set<int32_t>("pairs.items", 0, 7); }},
      {"pairs", [](Parts& parts) { parts.Set<int32_t>("pairs.items", 3, 1 << 30); }},
      {"pairs", [](Parts& parts) { parts.Set<int64_t>("pairs.times", 0, 3 * kDay); }},
      {"item_ids", [](Parts& parts) { parts.Set<uint32_t>("item_ids.offsets", 1, 1000); }},
      {"user_ids", [](Parts& parts) { parts.tensors["user_ids.slots"].second.assign(32, '\1'); }},
      {"attributes.cells", [](Parts& parts) { parts.Set<int32_t>("attributes.cells", 1, -1); }},
  };
  const Parts intact(OddModel());
  for (const auto& [name, damage] : cases) {
    Parts parts = intact;
    damage(parts);
    EXPECT_TRUE(Fails([&] { parts.Load(); }, ErrorCode::kDataLoss, {name})) << name;
  }

  Parts twins = intact;
  twins.tensors["user_ids.bytes"].second = "annann";
  EXPECT_TRUE(Fails([&] { twins.Load().Forget({}, {"7"}); }, ErrorCode::kDataLoss, {"twice"}));
  Parts wide(OddModel().Forget({"ann", "bob"}, kOddIds).model);
  wide.metadata["factors"] = "2000000000";
  EXPECT_TRUE(Fails([&] { wide.Load(); }, ErrorCode::kResourceExhausted, {"2000000000 factors"}));
}

TEST(Export, WritesNumPyArraysAndAnIdOnEachLine) {
  const TempFolder folder;
  const Model model = OddModel();
  EXPECT_EQ(model.Export(folder / "new/folder").size(), 6);
  EXPECT_EQ(Contents(folder / "new/folder/user_ids.txt"), "bob\nann\n");
  EXPECT_THAT(Contents(folder / "new/folder/item_ids.txt"), HasSubstr("\na,\"b\"\n\"two\nlines\"\n"));

  std::string header("\x93NUMPY\1\0\x76\0", 10);
  header += "{'descr': '<f4', 'fortran_order': False, 'shape': (7, 2), }";
  header.resize(127, ' ');
  const std::string elements(reinterpret_cast<const char*>(model.item_factors().data()), sizeof(float) * 7 * 2);
  EXPECT_EQ(Contents(folder / "new/folder/item_factors.npy"), header + '\n' + elements);
  EXPECT_TRUE(Fails([&] { model.Export(folder.Write("file", "")); }, ErrorCode::kIo, {"file"}));
}

}  // namespace
}  // namespace walnut::test
