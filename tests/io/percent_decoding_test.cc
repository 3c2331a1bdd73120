#include "io/percent_decoding.h"

#include <gtest/gtest.h>

namespace walnut::io {
namespace {

TEST(PercentDecoded, DecodesEachEscapeOnceAndLeavesLineBreaksAlone) {
  EXPECT_EQ(PercentDecoded(""), "");
  EXPECT_EQ(PercentDecoded("a%2fb%C3%A9%FF%2541"), "a/b\xC3\xA9\xFF%41");
  EXPECT_EQ(PercentDecoded("%0D%0A%0A%0D"), "\r\n\n\r");
}

TEST(PercentDecoded, TakesAPlusForASpaceOnlyOnRequest) {
  EXPECT_EQ(PercentDecoded("a+b%2B"), "a+b+");
  EXPECT_EQ(PercentDecoded("a+b%2B", PlusSign::kSpace), "a b+");
}

TEST(PercentDecoded, KeepsZeroBytes) {
  EXPECT_EQ(PercentDecoded(std::string_view("a\0b%00c", 7)), std::string("a\0b\0c", 5));
}

TEST(PercentDecoded, RefusesMalformedEscapes) {
  for (const char* text : {"%", "%4", "%4g", "%g4", "%%41", "%4%41", "%-1", "%41%"}) {
    EXPECT_EQ(PercentDecoded(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace walnut::io
