#include "io/safetensors.h"

#include <gmock/gmock.h>

#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "core/hash.h"
#include "io/safetensors_header.h"
#include "support/errors.h"
#include "support/files.h"
#include "walnut/runtime.h"

namespace walnut::io {
namespace {

using test::Fails;
using testing::ElementsAre;

constexpr FileFormat kFormat = {.name = "test file", .version = 2};

SafetensorsReader Read(std::string_view bytes, FileFormat format = kFormat) {
  return {SharedArray(Buffer<char>(bytes.begin(), bytes.end())), format, "the sample"};
}

SafetensorsWriter Sample() {
  static constexpr float kMatrix[] = {1, 2, 3, 4, 5, 6};
  SafetensorsWriter file(kFormat);
  file.Set("note", "a \"quoted\" é\n");
  file.Add<float>("matrix", kMatrix, {2, 3});
  file.Add<char>("letters", std::string_view("abc"));
  file.Add<int64_t>("nothing", {});
  return file;
}

TEST(Safetensors, GivesBackWhatWasWrittenAligned) {
  const SharedArray<float> matrix = [] {
    const SafetensorsReader file = Read(Sample().ToBytes());
    EXPECT_EQ(file.Get("note"), "a \"quoted\" é\n");
    EXPECT_EQ(file.tensors().size(), 3);
    EXPECT_THAT(file.Find("matrix").shape, ElementsAre(2, 3));
    EXPECT_THAT(file.Array<char>("letters").span(), ElementsAre('a', 'b', 'c'));
    EXPECT_TRUE(file.Array<int64_t>("nothing").empty());
    EXPECT_TRUE(Fails([&] { file.Get("absent"); }, ErrorCode::kDataLoss, {"the sample", "absent"}));
    EXPECT_TRUE(Fails([&] { file.Find("absent"); }, ErrorCode::kDataLoss, {"absent"}));
    EXPECT_TRUE(Fails([&] { file.Array<int32_t>("matrix"); }, ErrorCode::kDataLoss, {"F32", "I32"}));
    return file.Array<float>("matrix");
  }();
  EXPECT_THAT(matrix.span(), ElementsAre(1, 2, 3, 4, 5, 6));  // It outlives its reader.
  EXPECT_EQ(reinterpret_cast<uintptr_t>(matrix.data()) % 64, 0);
}

// Stored files depend on every byte of this.
TEST(Safetensors, HasTheDocumentedLayout) {
  SafetensorsWriter writer(kFormat);
  writer.Add<char>("a", std::string_view("xyz"));
  std::string json = R"({"__metadata__":{"format":"test file","version":"2"},)"
                     R"("a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]},)"
                     R"("__padding_1":{"dtype":"U8","shape":[61],"data_offsets":[3,64]},)"
                     R"("__checksums":{"dtype":"U64","shape":[3],"data_offsets":[64,88]}})";
  json.resize(248, ' ');
  const std::string header = std::string("\xF8\0\0\0\0\0\0\0", 8) + json;
  const std::string padding(61, '\0');
  const uint64_t sums[] = {Hash(header, 0), Hash("xyz", 1), Hash(padding, 2)};
  EXPECT_EQ(writer.ToBytes(), header + "xyz" + padding + std::string(reinterpret_cast<const char*>(sums), sizeof sums));
}

TEST(Safetensors, RefusesEveryFlippedBitAndEveryCut) {
  const std::string intact = Sample().ToBytes();
  for (size_t at = 0; at < intact.size(); ++at) {
    std::string flipped = intact;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << at % 8));
    EXPECT_THROW(Read(flipped), Error) << at;
    EXPECT_TRUE(Fails([&] { Read(intact.substr(0, at)); }, ErrorCode::kDataLoss, {"the sample"})) << at;
  }
  EXPECT_TRUE(Fails([&] { Read(intact.substr(0, intact.size() - 1)); }, ErrorCode::kDataLoss, {"cut short"}));
  EXPECT_TRUE(Fails([&] { Read(intact + '\n'); }, ErrorCode::kDataLoss, {"too long"}));
}

TEST(Safetensors, NoticesBlocksOfALargeTensorThatChangePlaces) {
  constexpr size_t kBlock = 1 << 20;
  std::vector<int32_t> numbers(kBlock / 2 + 5);
  std::iota(numbers.begin(), numbers.end(), 0);
  SafetensorsWriter writer(kFormat);
  writer.Add<int32_t>("numbers", numbers);
  std::string bytes = writer.ToBytes();
  EXPECT_EQ(Read(bytes).Array<int32_t>("numbers").span().back(), numbers.back());

  const size_t first = bytes.find("}} ") / 64 * 64 + 64;
  std::swap_ranges(&bytes[first], &bytes[first + kBlock], &bytes[first + kBlock]);
  char* sums = &bytes[bytes.size() - 5 * 8];  // Of the header, three blocks and the padding.
  std::swap_ranges(sums + 8, sums + 16, sums + 16);
  EXPECT_TRUE(Fails([&] { Read(bytes); }, ErrorCode::kDataLoss, {"bytes " + std::to_string(first), "checksum"}));
}

TEST(Safetensors, ReadsEarlierVersionsOfItsOwnFormatAlone) {
  const std::string bytes = Sample().ToBytes();
  EXPECT_EQ(Read(bytes, {"test file", 3}).Get("version"), "2");
  EXPECT_TRUE(Fails([&] { Read(bytes, {"test file", 1}); }, ErrorCode::kFailedPrecondition, {"version 2", "newer"}));
  EXPECT_TRUE(Fails([&] { Read(bytes, {"test", 2}); }, ErrorCode::kDataLoss, {"is not a test"}));

  const test::TempFolder folder;
  Sample().Save(folder / "saved");
  EXPECT_EQ(test::Contents(folder / "saved"), bytes);
  EXPECT_TRUE(HasFormat(folder / "saved", {"test file", 1}));
  EXPECT_FALSE(HasFormat(folder / "saved", {"test", 2}));
  EXPECT_FALSE(HasFormat(folder.Write("log.csv", "user,item\n"), kFormat));
  EXPECT_FALSE(HasFormat(folder.path(), kFormat));
}

TEST(Safetensors, ACancelledSaveLeavesTheOldFile) {
  const test::TempFolder folder;
  const auto file = folder.Write("file", "old");
  const RunScope scope({.progress = [](const Progress&) { return false; }});
  EXPECT_TRUE(Fails([&] { Sample().Save(file); }, ErrorCode::kCancelled));
  EXPECT_EQ(test::Contents(file), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Safetensors, RefusesToWriteWhatCouldNotBeRead) {
  SafetensorsWriter file = Sample();
  const float one[] = {1};
  EXPECT_TRUE(Fails([&] { file.Add<float>("matrix", one); }, ErrorCode::kInvalidArgument, {"taken"}));
  EXPECT_TRUE(Fails([&] { file.Add<float>("__checksums", one); }, ErrorCode::kInvalidArgument, {"taken"}));
  EXPECT_TRUE(Fails([&] { file.Add<float>("short", one, {2}); }, ErrorCode::kInvalidArgument, {"shape"}));
  file.Add<float>("\xFF", one);
  EXPECT_TRUE(Fails([&] { file.ToBytes(); }, ErrorCode::kInvalidArgument, {"UTF-8"}));
}

TEST(SafetensorsHeader, RefusesEntriesThatDoNotTileTheData) {
  const auto with = [](const std::string& type, const std::string& shape, const std::string& range) {
    return ParseHeader(R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},"b":{"dtype":")" + type +
                       R"(","shape":)" + shape + R"(,"data_offsets":)" + range + "}}");
  };
  EXPECT_TRUE(with("F32", "[1,2]", "[4,12]"));
  EXPECT_FALSE(with("F32", "[2]", "[5,13]"));  // A gap.
  EXPECT_FALSE(with("F32", "[2]", "[3,11]"));  // An overlap.
  EXPECT_FALSE(with("F32", "[3]", "[4,12]"));
  EXPECT_FALSE(with("F32", "[-1,-2]", "[4,12]"));
  EXPECT_FALSE(with("F32", "[2.0]", "[4,12]"));
  EXPECT_FALSE(with("F32", "[4611686018427387906]", "[4,12]"));  // Times 4, it wraps round to 8.
  EXPECT_FALSE(with("F32", "[2]", "[4]"));
  EXPECT_FALSE(with("F32", "2", "[4,12]"));
  EXPECT_FALSE(with("C64", "[1]", "[4,12]"));
  EXPECT_FALSE(ParseHeader(R"({"__metadata__":{"version":1}})"));
  EXPECT_FALSE(ParseHeader(std::string(20'000, '[') + std::string(20'000, ']')));
}

}  // namespace
}  // namespace walnut::io
