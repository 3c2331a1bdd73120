#include "data/read/cells/splitter.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "core/random.h"
#include "data/read/cells/marks.h"
#include "support/every_target.h"

namespace walnut::data {
namespace {

std::string RandomText(uint64_t seed, size_t size, const std::vector<std::string_view>& parts) {
  Random random(seed);
  std::string text;
  while (text.size() < size) text += parts[random.Below(std::ssize(parts))];
  return text;
}

using MarksTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(MarksTest);

TEST_P(MarksTest, AreThoseOfAPlainSearch) {
  for (const std::string& text : {RandomText(1, 5000, {"a", "\xAC", "bcd", ",", "\"", "\n", "\r"}), std::string(),
                                  std::string(3072, ','), std::string(2500, 'a') + ","}) {
    Marks marks(text, ',');
    for (size_t at = 0; (at = text.find_first_of(",\"\n\r", at)) != text.npos; ++at) {
      if (at % 7 == 0) marks.Ahead(at);  // Looking ahead changes nothing.
      ASSERT_EQ(marks.Next(), at);
      if (at % 500 == 499) marks.SkipTo((at += 1100) + 1);
    }
    EXPECT_EQ(marks.Next(), text.size());
  }
}

TEST(Splitter, BareRowsAreTheRowsThatNextGives) {
  using Lines = std::vector<std::pair<int64_t, std::vector<std::string>>>;
  const auto split = [](std::string_view text, size_t width, int64_t& bare_rows) {
    Lines lines;
    Splitter splitter(text, ",", true);
    while (true) {
      if (width > 0) {
        splitter.TakeBareRows(width, [&](const BareRow& row, int64_t line) {
          if (row[0] == "x") return false;
          std::vector<std::string>& fields = lines.emplace_back(line, 0).second;
          for (size_t i = 0; i < width; ++i) fields.emplace_back(row[i]);
          ++bare_rows;
          return true;
        });
      }
      if (splitter.Next() == Splitter::Result::kEnd) return lines;
      lines.push_back({splitter.line(), {splitter.fields().begin(), splitter.fields().end()}});
    }
  };
  int64_t bare_rows = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const std::string text = RandomText(
        seed, 4000, {"a,b\n", "a, b,c\r\n", "x", "yz", ",", " ", "\n", "\r", "\r\n", "\"q,\n\"", "\xEF\xBB\xBF"});
    EXPECT_EQ(split(text, 1 + seed % 3, bare_rows), split(text, 0, bare_rows)) << seed;
  }
  EXPECT_GT(bare_rows, 1000);
}

}  // namespace
}  // namespace walnut::data
