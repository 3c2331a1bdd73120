#include "models/live_cells.h"

#include <map>

#include "core/random.h"
#include "kinds.h"

namespace walnut::test {
namespace {

Model ModelWithCells(const Strings& columns, const std::vector<Strings>& cells) {
  ItemTable table = {.columns = columns, .cells = cells};
  std::vector<Event> events;
  for (size_t item = 0; item < cells.front().size(); ++item) {
    table.ids.push_back("i" + std::to_string(item));
    events.push_back({.user = "ann", .item = table.ids.back()});
  }
  return models::Fit(Log::FromEvents(events), {.model = ModelKind::kPopular}).UpdateItems(table).model;
}

TEST(LiveCells, RulesSeeWhatAnUpdateWithTheSameCellsWouldShow) {
  constexpr int kItems = 150;
  Random random(3);
  const auto draw = [&](int count) { return std::to_string(static_cast<int>(random.Uniform() * count)); };
  const auto price = [&] { return random.Uniform() < 0.1 ? "" : draw(40); };
  const auto tags = [&] { return "t" + draw(3) + "|r" + draw(60); };
  std::vector<Strings> cells(2);
  for (int item = 0; item < kItems; ++item) {
    cells[0].push_back(price());
    cells[1].push_back(tags());
  }
  const Model first = ModelWithCells({"price", "tags"}, cells);
  const Strings first_prices = cells[0];
  Model live = first;
  for (int step = 0; step < 40; ++step) {
    std::vector<models::CellChange> changes = {{"absent", "price", "1"}, {"i0", "absent", "1"}};
    for (int count = step % 10 == 0 ? 30 : 1; count > 0; --count) {
      const std::string item = draw(kItems);
      changes.push_back({"i" + item, "PRICE", cells[0][std::stoi(item)] = price()});
      if (random.Uniform() < 0.5) changes.push_back({"i" + item, "tags", cells[1][std::stoi(item)] = tags()});
    }
    live = models::WithLiveCells(live, changes);
    const Model rebuilt = ModelWithCells({"price", "tags"}, cells);
    const ListOptions rules = {.n = kItems,
                               .where = {{"price", draw(40), step % 2 == 0 ? Relation::kLess : Relation::kAtLeast},
                                         {"tags", "t" + draw(3) + "|r" + draw(60), Relation::kNotEqual}},
                               .max_per = {{"tags", 20}}};
    ASSERT_EQ(IdsOf(live.Recommend("bob", rules)), IdsOf(rebuilt.Recommend("bob", rules))) << step;
  }
  for (int item = 0; item < kItems; ++item) {
    EXPECT_EQ(live.Attribute(item, "price"), cells[0][item]);
    EXPECT_EQ(first.Attribute(item, "price"), first_prices[item]);
  }
}

TEST(LiveCells, ACellMustHaveItsColumnsType) {
  const Model model = ModelWithCells({"price", "stocked", "added", "note", "blank"},
                                     {{"4.50"}, {"TRUE"}, {"2024-01-31"}, {"nice"}, {""}});
  const auto check = [](const Model& one, const std::string& column, const std::string& text) {
    const models::CellChange change = {"i0", column, text};
    models::RequireFittingCells(one, {&change, 1});
  };
  for (const auto& [column, text] : std::map<std::string, std::string>{
           {"price", "$7"}, {"stocked", "false"}, {"added", ""}, {"note", "3"}, {"blank", "x"}, {"new", "x"}}) {
    EXPECT_NO_THROW(check(model, column, text)) << column;
  }
  EXPECT_TRUE(
      Fails([&] { check(model, "price", "cheap"); }, kInvalid, {R"("price")", "numbers", R"("i0")", R"("cheap")"}));
  EXPECT_TRUE(Fails([&] { check(model, "price", "true"); }, kInvalid));
  EXPECT_TRUE(Fails([&] { check(model, "stocked", "1"); }, kInvalid, {"true or false"}));
  EXPECT_TRUE(Fails([&] { check(model, "added", "soon"); }, kInvalid, {"dates"}));

  const models::CellChange number = {"i0", "blank", "3"};
  const Model filled = models::WithLiveCells(model, {&number, 1});
  EXPECT_TRUE(Fails([&] { check(filled, "blank", "x"); }, kInvalid));
  EXPECT_THAT(IdsOf(filled.Recommend("bob", {.where = {{"blank", "2", Relation::kGreater}}})),
              testing::ElementsAre("i0"));
}

TEST(LiveCells, ACellMustBeSpelledLikeItsColumn) {
  const Model model = ModelWithCells({"iso", "day", "month", "point", "comma"},
                                     {{"2024-01-31"}, {"13/01/2024"}, {"01/13/2024"}, {"1.250"}, {"4,50"}});
  const auto check = [&](const std::string& column, const std::string& text) {
    const models::CellChange change = {"i0", column, text};
    models::RequireFittingCells(model, {&change, 1});
  };
  using Cells = std::multimap<std::string, std::string>;
  for (const auto& [column, text] : Cells{{"iso", "13/01/2024"},
                                          {"day", "01/02/2024"},
                                          {"month", "01/02/2024"},
                                          {"month", "2024-01-02"},
                                          {"point", "1,299"},
                                          {"comma", "4.5"}}) {
    EXPECT_NO_THROW(check(column, text)) << column << ' ' << text;
  }
  for (const Cells::value_type& cell :
       Cells{{"iso", "01/02/2024"}, {"day", "01/13/2024"}, {"month", "13/01/2024"}, {"point", "4,50"}}) {
    EXPECT_TRUE(Fails([&] { check(cell.first, cell.second); }, kInvalid, {"another way"})) << cell.first;
  }
}

TEST(LiveCells, ANumberIsSpelledLikeItsColumn) {
  const Model model = ModelWithCells({"point", "comma", "text"}, {{"4.50"}, {"4,50"}, {"a"}});
  EXPECT_EQ(models::SpellNumber(model, "point", 4.5), "4.50");
  EXPECT_EQ(models::SpellNumber(model, "point", 1.234), "1.234");
  EXPECT_EQ(models::SpellNumber(model, "comma", 1.234), "1,234");
  EXPECT_EQ(models::SpellNumber(model, "text", 7), "7");
}

}  // namespace
}  // namespace walnut::test
