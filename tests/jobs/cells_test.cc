#include "jobs/cells.h"

#include <gtest/gtest.h>

#include "core/trim_and_wrap.h"
#include "jobs/text_table.h"

namespace walnut::jobs {
namespace {

struct Case {
  std::string_view text;
  std::string_view wanted;
};

TEST(Cells, InCsvAreQuotedAndGuarded) {
  const Case cases[] = {{"007", "007"},
                        {"", ""},
                        {R"(a,"b")", R"("a,""b""")"},
                        {"a\nb", "\"a\nb\""},
                        {" a", "\" a\""},
                        {"a;=1", "\"a;=1\""},
                        {"=1+1", "'=1+1"},
                        {"@SUM", "'@SUM"},
                        {"-1+1", "'-1+1"},
                        {"+A1", "'+A1"},
                        {" =1", "\"' =1\""},
                        {"\t1", "\"'\t1\""},
                        {"-5", "-5"},
                        {"+1.5", "+1.5"},
                        {"-", "-"},
                        {"-inf", "'-inf"},
                        {"a=1", "a=1"}};
  for (const auto& [text, wanted] : cases) {
    std::string out;
    EXPECT_EQ(AppendCsvCell(text, false, out), wanted.find('\'') != std::string_view::npos) << text;
    EXPECT_EQ(out, wanted);
  }
  std::string raw;
  EXPECT_FALSE(AppendCsvCell("=1+1", true, raw));
  EXPECT_EQ(raw, "=1+1");
}

TEST(Cells, InJsonKeepEveryByte) {
  const Case cases[] = {{"é😀", "\"é😀\""},
                        {R"(a"\)", R"("a\"\\")"},
                        {"\n\x7f", R"("\u000a\u007f")"},
                        {"\xff", R"("\udcff")"},
                        {"\xc0\x80", R"("\udcc0\udc80")"},            // Overlong.
                        {"\xed\xb3\xbf", R"("\udced\udcb3\udcbf")"},  // A surrogate.
                        {"\xe2\x82", R"("\udce2\udc82")"}};           // Cut short.
  for (const auto& [text, wanted] : cases) {
    std::string out;
    AppendJsonString(text, out);
    EXPECT_EQ(out, wanted);
  }
}

TEST(Cells, OnATerminalAreInert) {
  EXPECT_EQ(Printable("Amélie 千"), "Amélie 千");
  EXPECT_EQ(Printable("\x1b[2J\r\n"), R"(\x1b[2J\x0d\x0a)");
  EXPECT_EQ(Printable("\xc2\x9b|\x9b"), R"(\u009b|\x9b)");
  EXPECT_EQ(PrintableLines("a\n\x07"), "a\n\\x07");
}

TEST(Cells, TakeTheirWidthsFromUnicode) {
  EXPECT_EQ(DisplayWidth("a千😀"), 5);
  EXPECT_EQ(DisplayWidth("e\u0301"), 1);       // A combining accent takes no column.
  EXPECT_EQ(DisplayWidth("\u304B\u3099"), 2);  // Neither does a combining mark among the wide characters.
  EXPECT_EQ(DisplayWidth("\u2B50"), 2);        // This star is wide, although its neighbours are narrow.
}

TEST(TextTable, AlignsByDisplayWidthAndNeverNarrows) {
  TextTable table({Align::kLeft, Align::kRight, Align::kLeft});
  for (const char* cell : {"千尋", "1", "x", "é", "100", ""}) table.Add(cell);
  EXPECT_EQ(table.Take(), "千尋    1  x\né     100\n");
  for (const char* cell : {"a", "2", "y"}) table.Add(cell);
  EXPECT_EQ(table.Take(), "a       2  y\n");
}

TEST(Wrapped, BreaksAtSpacesAndKeepsLineBreaks) {
  EXPECT_EQ(Wrapped("one two three", 2, DisplayWidth, 9), "one two\n  three");
  EXPECT_EQ(Wrapped("a\nb c", 2, DisplayWidth, 9), "a\n  b c");
}

}  // namespace
}  // namespace walnut::jobs
