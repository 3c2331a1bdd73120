#include "data/read/cells/splitter.h"

#include <gtest/gtest.h>

#include <algorithm>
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

TEST_P(MarksTest, NoticeAByteThatIsNotAscii) {
  const auto is_ascii = [](std::string_view text, size_t skip_to) {
    Marks marks(text, ',');
    marks.SkipTo(skip_to);
    while (marks.Next() < text.size()) {
    }
    return marks.is_ascii();
  };
  const std::string plain = RandomText(2, 2100, {"a", "\x7F", ",", "\n"});
  EXPECT_TRUE(is_ascii(plain, 0));
  for (const size_t at : {0, 31, 32, 63, 64, 1023, 1024, 2047, 2048, 2099}) {
    std::string text = plain;
    text[at] = '\x80';
    EXPECT_FALSE(is_ascii(text, 0)) << at;
    EXPECT_FALSE(is_ascii(text, at + 1)) << at;
  }
}

TEST(Splitter, BareRowsAreTheRowsThatNextGives) {
  using Lines = std::vector<std::pair<int64_t, std::vector<std::string>>>;
  const auto split = [](std::string_view text, size_t width, int64_t& bare_rows) {
    Lines lines;
    Splitter splitter(text, ",", true);
    FirstFieldFilter filter;
    filter.Add("X");
    while (true) {
      const BareRows rows = width > 0 ? splitter.NextBareRows(width, 3, filter) : BareRows();
      for (size_t row = 0; row < rows.size; ++row) lines.emplace_back(rows.first_line + static_cast<int64_t>(row), 0);
      for (size_t field = 0; rows.size > 0 && field < width; ++field) {
        std::vector<std::string_view> cells(rows.size);
        rows.CutOut(field, cells.data(), 1);
        EXPECT_TRUE(field > 0 || std::ranges::count(cells, "x") == 0);
        for (size_t row = 0; row < rows.size; ++row)
          lines[lines.size() - rows.size + row].second.emplace_back(cells[row]);
      }
      bare_rows += static_cast<int64_t>(rows.size);
      if (rows.size > 0) continue;
      if (splitter.Next() == Splitter::Result::kEnd) return lines;
      lines.push_back({splitter.line(), {splitter.fields().begin(), splitter.fields().end()}});
    }
  };
  int64_t bare_rows = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const std::string text = RandomText(seed, 4000,
                                        {"a,b\n", "1,,3,4\n", "xy,2,3,4, 5\r\n", "a, b,c\r\n", "x", "yz", ",", " ",
                                         "\n", "\r", "\r\n", "\"q,\n\"", "\xEF\xBB\xBF"});
    EXPECT_EQ(split(text, 1 + seed % 5, bare_rows), split(text, 0, bare_rows)) << seed;
  }
  EXPECT_GT(bare_rows, 800);
}

}  // namespace
}  // namespace walnut::data
