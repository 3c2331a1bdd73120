// How cells become tokens and rows, and how columns are recognised.

#include "models/features/tokens.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "models/features/space.h"
#include "models/features/survey.h"

namespace walnut::models::features {
namespace {

std::vector<uint64_t> TokensOf(std::string_view cell, ColumnType type = ColumnType::kText) {
  std::vector<uint64_t> tokens;
  Column{.name = "c", .type = type}.AppendTokens(cell, tokens);
  std::ranges::sort(tokens);
  return tokens;
}

int64_t SharedTokens(std::string_view a, std::string_view b) {
  std::vector<uint64_t> shared;
  std::ranges::set_intersection(TokensOf(a), TokensOf(b), std::back_inserter(shared));
  return std::ssize(shared);
}

Attributes OneColumn(const std::vector<std::string>& cells) {
  ItemTable table = {.columns = {"c"}, .cells = {cells}};
  for (size_t row = 0; row < cells.size(); ++row) table.ids.push_back(std::to_string(row));
  return Merged({}, table);
}

// Returns the type that a column of 200 such cells is taken for, or why it is left out.
std::string Verdict(const std::function<std::string(int)>& cell, const FeatureChoice& choice = FeatureChoice::Auto()) {
  std::vector<std::string> cells(200);
  for (int row = 0; row < 200; ++row) cells[row] = cell(row);
  const SurveyedColumn surveyed = Survey(OneColumn(cells), choice).front();
  return surveyed.left_out.empty() ? std::string(kColumnTypeNames[static_cast<size_t>(surveyed.column.type)])
                                   : surveyed.left_out;
}

TEST(Tokens, TextGivesWordsStemsAndPairs) {
  EXPECT_EQ(TokensOf("neural networks, again").size(), 3 + 3 + 2);
  EXPECT_EQ(SharedTokens("neural networks", "a network"), 1);
  EXPECT_EQ(SharedTokens("neural networks", "networks neural"), 4);
  EXPECT_EQ(SharedTokens("neural networks", "deep neural networks"), 5);
}

TEST(Tokens, CaseAccentsWidthAndBadBytesMakeNoDifference) {
  EXPECT_EQ(TokensOf("CAFÉ Straße ＡＢＣ"), TokensOf("cafe\xCC\x81 strasse\xFF"
                                                     "abc"));
  EXPECT_EQ(TokensOf("ΟΔΥΣΣΕΥΣ Москва"), TokensOf("Οδυσσεύς МОСКВА"));
  EXPECT_EQ(TokensOf(" Drama|['Crime']", ColumnType::kList), TokensOf("crime; drama", ColumnType::kList));
  EXPECT_NE(TokensOf("C++", ColumnType::kCategory), TokensOf("C#", ColumnType::kCategory));
}

TEST(Tokens, TagsAndWordsForMissingValuesGiveNone) {
  EXPECT_EQ(TokensOf(R"(<p class="lead">Green<br>tea</p>)"), TokensOf("green tea"));
  EXPECT_EQ(TokensOf("size < 5 cm"), TokensOf("size 5 cm"));
  EXPECT_THAT(TokensOf("N/A", ColumnType::kCategory), testing::IsEmpty());
}

TEST(Tokens, ScriptsWithoutSpacesShareTheirRunsOfCharacters) {
  EXPECT_EQ(SharedTokens("红色连衣裙", "夏季连衣裙新款"), 3 + 2 + 1);
  EXPECT_EQ(SharedTokens("iPhoneケース", "革のケース iphone"), 2 + 3 + 2 + 1);
  EXPECT_GT(SharedTokens("เสื้อยืดสีขาว", "กางเกงสีขาว"), SharedTokens("เสื้อยืดสีขาว", "กางเกงสีดำ"));
}

TEST(Tokens, ALongCellIsCutAndSaysSo) {
  std::string text;
  while (text.size() < 1'000'000) text += "some more words ";
  std::vector<uint64_t> tokens;
  EXPECT_FALSE(Column{.name = "c"}.AppendTokens(text, tokens));
  EXPECT_EQ(tokens.size(), kTokensPerWord * kMostWords - 1);
}

// Model files store these numbers.
TEST(Tokens, HashesNeverChange) {
  EXPECT_THAT(TokensOf("Tea"), testing::ElementsAre(12569382692808287444U, 14294310367581093605U));
}

TEST(Survey, RecognisesEachTypeOfColumn) {
  EXPECT_EQ(Verdict([](int i) { return fmt::format("Journey, The (part {})", i); }), "text");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("第{}章的故事", i); }), "text");
  EXPECT_EQ(Verdict([](int i) { return i % 2 == 0 ? "Home and garden" : "Toys"; }), "category");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("<div><p>Record {}</p><ul><li>Vinyl</li></ul></div>", i); }),
            "text");
  EXPECT_EQ(Verdict([](int i) { return i % 9 == 0 ? "yes" : ""; }), "category");
  EXPECT_EQ(Verdict([](int i) { return i % 4 == 0 ? "Comedy|Drama" : "Action"; }), "list");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("['t{}', 't{}']", i % 7, i % 31); }), "list");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("Home > Room {} > Lamps", i % 5); }), "list");
  EXPECT_EQ(Verdict([](int i) { return i % 5 == 0 ? "NA" : std::to_string(1950 + i % 60); }), "number");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("{},{:02}", i, i % 100); }), "number");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("20{:02}-03-{:02}", i % 25, 1 + i % 28); }), "date");
}

TEST(Survey, LeavesOutWhatCannotHelpUnlessItIsNamed) {
  const auto url = [](int i) { return fmt::format("https://shop.example/red/{}.jpg", i); };
  const auto code = [](int i) { return std::to_string(4'000'000 + 7 * i); };
  EXPECT_EQ(Verdict(url), "URLs");
  EXPECT_EQ(Verdict(code), "ids");
  EXPECT_EQ(Verdict([](int i) { return fmt::format("SKU-{:x}-9", i); }), "ids");
  EXPECT_EQ(Verdict([](int) { return "EUR"; }), "a constant");
  EXPECT_EQ(Verdict([](int i) { return i % 2 == 0 ? "" : "NULL"; }), "empty");
  EXPECT_EQ(Verdict(url, FeatureChoice::Of({"C"})), "text");
  EXPECT_EQ(Verdict(code, FeatureChoice::Of({"c"})), "number");
}

TEST(Space, ARowHasTheWeightsOfItsSharedTokensAtLengthOne) {
  const Attributes table = OneColumn({"a|a|b|lone", "a|b", "a", ""});
  const Space space = Space::Fit(table, {{.name = "c", .type = ColumnType::kList}});
  const als::SparseMatrix rows = space.Rows(table, table.ids);
  const double a = (1 + std::log(2)) * std::log(1 + 4.0 / 3);
  const double b = std::log(1 + 4.0 / 2);
  const auto values_of = [&](int row) {
    return std::vector(rows.view().Row(row).values.begin(), rows.view().Row(row).values.end());
  };
  EXPECT_EQ(space.width(), 3);
  EXPECT_THAT(values_of(0), testing::UnorderedElementsAre(testing::FloatNear(a / std::hypot(a, b), 1e-6),
                                                          testing::FloatNear(b / std::hypot(a, b), 1e-6), 1));
  EXPECT_THAT(values_of(3), testing::ElementsAre(1));
}

}  // namespace
}  // namespace walnut::models::features
