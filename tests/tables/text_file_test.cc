#include <gmock/gmock.h>

#include <limits>
#include <string>

#include "support/errors.h"
#include "support/files.h"
#include "tables/line_reader.h"
#include "tables/vectors.h"
#include "walnut/runtime.h"
#include "walnut/table.h"

namespace walnut {
namespace {

using test::Fails, test::MapOf;
using test::kInvalid;
using testing::ElementsAre, testing::Pair;

constexpr TextFileOptions kTwoFields = {.key_index = 0, .value_index = 1};

class TextFileTest : public testing::Test {
 protected:
  Table Load(std::string_view text, const TextFileOptions& options = {}, DType value_dtype = DType::kInt64) const {
    Table table = Table::Static(DType::kString, value_dtype);
    table.InitializeFromTextFile(folder_.Write("words", text), options);
    return table;
  }

  template <typename T>
  T Parse(const std::string& field) const {
    return MapOf<std::string, T>(Load("k\t" + field, kTwoFields, DTypeOf<T>())).at("k");
  }

  test::TempFolder folder_;
};

TEST_F(TextFileTest, ARepeatedWordIsNamedWithItsLines) {
  EXPECT_TRUE(Fails([&] { Load("a\nb\na\n"); }, ErrorCode::kFailedPrecondition, {"\"a\"", "lines 1 and 3", "words"}));
}

TEST_F(TextFileTest, ErrorsNameTheLine) {
  EXPECT_TRUE(Fails([&] { Load("a\n\n"); }, kInvalid, {"words", "line 2", "empty"}));
  EXPECT_TRUE(
      Fails([&] { Load("a\t1\nb 2\n", kTwoFields); }, kInvalid, {"line 2", "value_index is 1", "\"b 2\"", "1 field"}));
  EXPECT_TRUE(Fails([&] { Load("a\t1\nb\tx\n", kTwoFields); }, kInvalid, {"line 2", "int64", "\"x\""}));
  EXPECT_TRUE(Fails([&] { Parse<double>("0,5"); }, kInvalid, {"line 1", "like -1250.25", "\"0,5\""}));
  EXPECT_TRUE(Fails([&] { Load("a\nb\n", {.offset = std::numeric_limits<int64_t>::max()}); }, kInvalid, {"line 2"}));
}

TEST_F(TextFileTest, AFinalCarriageReturnIsDropped) {
  for (const char* text : {"a\r", "a\n\r", "a\r\n\r"}) {
    EXPECT_THAT((MapOf<std::string, int64_t>(Load(text))), ElementsAre(Pair("a", 0)));
  }
  EXPECT_TRUE(Fails([&] { Load("\r"); }, ErrorCode::kOutOfRange));
}

TEST_F(TextFileTest, NumbersMustParseInFull) {
  EXPECT_EQ(Parse<int32_t>("\v+12\f"), 12);
  EXPECT_EQ(Parse<double>("0x1.8p1"), 3.0);
  EXPECT_EQ(Parse<double>("-1e999"), -std::numeric_limits<double>::infinity());
  EXPECT_EQ(Parse<float>("1.00000005960464477539062500001"), 1.00000012F);  // Through a double it would round to 1.
  for (const std::string& field : std::vector<std::string>{"+-1", "++1", "+", "- 1", " ", {'1', '\0'}}) {
    EXPECT_TRUE(Fails([&] { Parse<int64_t>(field); }, kInvalid)) << field;
    EXPECT_TRUE(Fails([&] { Parse<double>(field); }, kInvalid)) << field;
  }
}

TEST_F(TextFileTest, ReadsALineOfSeveralMegabytes) {
  const std::string line(3 << 20, 'x');
  EXPECT_TRUE((MapOf<std::string, int64_t>(Load("a\n" + line + "\r\nz")) ==
               std::map<std::string, int64_t>{{"a", 0}, {line, 1}, {"z", 2}}));
}

TEST_F(TextFileTest, ReadsLinesUpToTheLimitAndNoLonger) {
  const std::string longest(100'000, 'x');
  const auto second_line = [&](const std::string& ending) {
    tables::LineReader lines(folder_.Write("words", "a\n" + longest + ending), longest.size());
    EXPECT_EQ(lines.Next(), "a");
    return std::string(lines.Next().value_or(""));
  };
  for (const char* ending : {"", "\r", "\n", "\r\nz"}) EXPECT_TRUE(second_line(ending) == longest);
  for (const char* ending : {"x", "x\n", "x\r\n", "\r\r\n", "\rx\n", "xxxxxx"}) {
    EXPECT_TRUE(Fails([&] { second_line(ending); }, ErrorCode::kResourceExhausted, {"line 2", "100000"}));
  }
}

TEST_F(TextFileTest, NothingButTheLineEndIsSpecial) {
  EXPECT_THAT((MapOf<std::string, int64_t>(Load("\xEF\xBB\xBFz\n# b\n\"c\"\n \nd\re\n"))),
              ElementsAre(Pair(" ", 3), Pair("\"c\"", 2), Pair("# b", 1), Pair("d\re", 4), Pair("\xEF\xBB\xBFz", 0)));
}

TEST_F(TextFileTest, RefusesAHugeLineWithoutReadingIt) {
  const std::filesystem::path file = folder_.Write("sparse", "");
  std::filesystem::resize_file(file, uintmax_t{1} << 33);
  Table table = Table::Static(DType::kString, DType::kInt64);
  EXPECT_TRUE(Fails([&] { table.InitializeFromTextFile(file); }, ErrorCode::kResourceExhausted, {"line 1"}));
}

TEST_F(TextFileTest, ReadsAFileOfManyBuffers) {
  std::string text;
  for (int i = 0; i < 30'000; ++i) text += std::string(i % 150, 'w') + std::to_string(i) + "\r\n";
  const auto map = MapOf<std::string, int64_t>(Load(text));
  ASSERT_EQ(map.size(), 30'000);
  for (const auto& [word, line] : map) ASSERT_EQ(word, std::string(line % 150, 'w') + std::to_string(line));
}

TEST_F(TextFileTest, AFailedLoadLeavesNothing) {
  Table table = Table::Static(DType::kString, DType::kInt64);
  const std::filesystem::path good = folder_.Write("good", "z\n");
  EXPECT_TRUE(Fails([&] { table.InitializeFromTextFile(folder_.Write("bad", "a\n\n")); }, kInvalid));
  EXPECT_TRUE(Fails([&] { table.InitializeFromTextFile(folder_.path()); }, ErrorCode::kIo, {"directory"}));
  EXPECT_TRUE(Fails([&] { table.InitializeFromTextFile(good.string() + '\0' + "more"); }, kInvalid));
  {
    const RunScope scope({.progress = [](const Progress&) { return false; }});
    EXPECT_TRUE(Fails([&] { table.InitializeFromTextFile(good); }, ErrorCode::kCancelled));
  }
  table.InitializeFromTextFile(good);
  EXPECT_THAT((MapOf<std::string, int64_t>(table)), ElementsAre(Pair("z", 0)));
}

}  // namespace
}  // namespace walnut
