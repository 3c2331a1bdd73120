// Logs in encodings other than UTF-8.
#include "data/read/text/decode.h"

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/random.h"
#include "data/log_files.h"

namespace walnut::test {
namespace {

TEST(Windows1252, KeepsTheUndefinedBytesAsControlCharacters) {
  EXPECT_EQ(data::FromWindows1252("5 \x80, \x93\x8A\x9F\x94 \xA3\xE9\xFF"), "5 €, “ŠŸ” £éÿ");
  EXPECT_EQ(data::FromWindows1252("\x81\x8D\x8F\x90\x9D"), "\xC2\x81\xC2\x8D\xC2\x8F\xC2\x90\xC2\x9D");
}

// One text in several encodings.
struct EncodedText {
  std::string utf8;
  std::string windows1252;
  std::string utf16le;
  std::string utf16be;

  void Add(std::string_view as_utf8, char as_windows1252, char16_t as_utf16) {
    const auto low = static_cast<char>(as_utf16 & 0xFF);
    const auto high = static_cast<char>(as_utf16 >> 8);
    utf8 += as_utf8;
    windows1252 += as_windows1252;
    utf16le += {low, high};
    utf16be += {high, low};
  }

  void AddAscii(std::string_view text) {
    for (const char c : text) Add({&c, 1}, c, c);
  }
};

TEST(Encodings, AreFoundWithoutAByteOrderMark) {
  Random random(16);
  for (int trial = 0; trial < 20; ++trial) {
    EncodedText text;
    text.AddAscii("user,item\n");
    for (int64_t rows = 1 + random.Below(100); rows > 0; --rows) {
      text.AddAscii(std::to_string(random.Below(1000)) + ",");
      for (int64_t letters = 1 + random.Below(6); letters > 0; --letters) {
        random.Below(2) == 0 ? text.Add("é", '\xE9', u'é') : text.Add("€", '\x80', u'€');
        text.AddAscii("x");  // Keeps a run of Windows-1252 from being valid UTF-8 by chance.
      }
      text.AddAscii("\n");
    }
    const std::vector<std::string> events = Lines(LogOf(text.utf8));
    EXPECT_EQ(Lines(LogOf(text.windows1252)), events) << text.utf8;
    EXPECT_EQ(Lines(LogOf(text.utf16le)), events) << text.utf8;
    EXPECT_EQ(Lines(LogOf(text.utf16be)), events) << text.utf8;
  }
}

}  // namespace
}  // namespace walnut::test
