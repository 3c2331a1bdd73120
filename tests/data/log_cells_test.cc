// What is made of a table: its columns, numbers, times and signals, and the tables that go with a log.
#include <fmt/core.h>

#include "data/log_files.h"

namespace walnut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string Chosen(const std::string& text, const ReadOptions& options = {}) {
  const LogSummary summary = LogOf(text, options).summary();
  return fmt::format("{}/{}/{}/{}", summary.user_column, summary.item_column, summary.value_column,
                     summary.time_column);
}

TEST(LogColumns, AreFoundByNameThenByPositionAndContent) {
  const std::vector<std::pair<std::string, std::string>> tables = {
      {"movieId,userId\n1,2", "userId/movieId//"},
      {"Invoice,StockCode,Description,Quantity,InvoiceDate,Price,Customer ID\n1,2,x,3,2020-01-02,4,5",
       "Customer ID/StockCode/Quantity/InvoiceDate"},
      {"reviewerName,asin,reviewerID,overall,reviewTime,unixReviewTime\nAl,B1,A1,5,\"09 13, 2009\",1252800000",
       "reviewerID/asin/overall/unixReviewTime"},
      {"Member_number,Date,itemDescription\n1,21-07-2015,tea", "Member_number/itemDescription//Date"},
      {"timestamp,visitorid,event,itemid,transactionid\n1433221332117,1,view,2,", "visitorid/itemid//timestamp"},
      {"user,artist_id,track_id,watch_time,release_date,plays\n1,2,3,4,2001-01-01,5", "user/track_id/plays/"},
      {"user,item,date,time\n1,2,2020-01-02,10:30:00", "user/item//date"},
      {"user,item,rating\n1,2,\n1,3,NA", "user/item//"},
      {"session_id,user_id,item_id\n1,NA,3\n2,NA,3\n3,7,3", "session_id/item_id//"},
      {"session_id,user_id,item_id\n1,NA,3\n2,6,3\n3,7,3", "user_id/item_id//"},
      {"id,fan,thing,rating\n1,2,3,4", "fan/thing/rating/"},
      {"2020-01-02,ann,tea\n2020-01-03,bo,tea", "2/3//1"},
      {"1,2,1700000000,5\n1,3,1700000001,4", "1/2/4/3"},
      {"ann,book\nbo,tea", "1/2//"},
      {R"({"user":{"id":1,"name":"Al"},"properties":{"sku":"a"}})", "user.id/properties.sku//"},
  };
  for (const auto& [text, columns] : tables) EXPECT_EQ(Chosen(text), columns) << text;
}

TEST(LogColumns, CanBeGiven) {
  const std::string text = "user,item,Shop Name,rating,time\n1,2,3,4,5\n";
  EXPECT_EQ(Chosen(text, {.user_column = "shop_name", .item_column = "1"}), "Shop Name/user/rating/time");
  EXPECT_EQ(Chosen(text, {.value_column = "none", .time_column = "none"}), "user/item//");
  EXPECT_EQ(Chosen("1,2,3\n", {.item_column = "1"}), "2/1/3/");
  constexpr ErrorCode kCode = ErrorCode::kInvalidArgument;
  EXPECT_TRUE(Refused(text, {"no column \"buyer\"", "\"Shop Name\""}, kCode, {.user_column = "buyer"}));
  EXPECT_TRUE(Refused(text, {"no column \"6\""}, kCode, {.time_column = "6"}));
  EXPECT_TRUE(Refused(text, {"both name"}, kCode, {.user_column = "1", .item_column = "user"}));
}

TEST(LogColumns, DoubtNamesTheChoicesAndTheFlag) {
  EXPECT_TRUE(Refused("buyer_id,member_id,item\n1,2,3\n", {"buyer_id", "member_id", "--user-column"}));
  EXPECT_TRUE(Refused("user,rating,time\n1,2,3\n", {"no item column", "--item-column"}));
  EXPECT_TRUE(Refused("user,quantity,channel\n1,2,web\n", {"no item column"}));
  EXPECT_TRUE(Refused("movieId,title,genres\n1,Up,Comedy\n", {"no user column", "--user-column"}));
  EXPECT_TRUE(Refused("1,2,3,4\n5,6,7,8\n", {"which column is which", "--value-column"}));
  EXPECT_TRUE(Refused("1,4.5,2\n1,3.5,3\n", {"no item column"}));
  EXPECT_TRUE(Refused("1700000000,1,2\n1700000001,1,3\n1700000002,2,2\n", {"which column is which"}));
}

std::string Table(std::string_view column, const std::vector<std::string>& cells) {
  std::string text = fmt::format("user;item;{}\n", column);
  for (const std::string& cell : cells) text += "u;i;" + cell + "\n";
  return text;
}

TEST(LogValues, AreReadAsPeopleWriteThem) {
  const std::vector<std::pair<std::string, float>> cells = {
      {"4", 4},        {"+4.5", 4.5},          {"4,5", 4.5},           {".5", 0.5},         {"0,125", 0.125},
      {"1e3", 1000},   {"1,5E+01", 15},        {"1,234.5", 1234.5},    {"1.234,5", 1234.5}, {"1 234,5", 1234.5},
      {"1'234", 1234}, {"1.234.567", 1234567}, {"12,34,567", 1234567}, {"(6)", -6},         {"6-", -6},
      {"\u22126", -6}, {"-$2.50", -2.5},       {"2,50 €", 2.5},        {"TRUE", 1},         {"0", 0}};
  for (const auto& [cell, value] : cells) EXPECT_EQ(LogOf(Table("value", {cell})).at(0).value, value) << cell;
  for (const std::string cell : {"1,23,4", "1.2.3", "12 3", "--1", "4 stars", "0x10", "e5", "$"}) {
    EXPECT_TRUE(Refused(Table("value", {"1", cell}), {"line 3", "not a finite number"})) << cell;
  }
}

TEST(LogValues, TheWholeColumnDecidesTheDecimalMark) {
  EXPECT_EQ(LogOf(Table("value", {"1,234", "0,5"})).at(0).value, 1.234F);
  EXPECT_EQ(LogOf(Table("value", {"1,234", "0.5"})).at(0).value, 1234);
  EXPECT_EQ(LogOf("user;item;price;quantity\nu;i;2,55;1.234\n").at(0).value, 1234);
  EXPECT_EQ(LogOf("user,item,value\nu,i,1.234\n").at(0).value, 1.234F);
  EXPECT_EQ(LogOf(Table("value", {"1.234"}), {.decimal_mark = DecimalMark::kComma}).at(0).value, 1234);
  EXPECT_TRUE(Refused(Table("value", {"1", "1.234"}), {"line 3", "\"1.234\"", "--decimal-mark"}));
  EXPECT_TRUE(Refused(Table("value", {"0.5", "0,5"}), {"line 2", "line 3", "--decimal-mark"}));
}

TEST(LogTimes, AreReadInEverySpelling) {
  constexpr int64_t kDay = 1'706'659'200'000'000;     // 2024-01-31
  constexpr int64_t kMoment = kDay + 73'560'000'000;  // 20:26
  const std::vector<std::pair<int64_t, std::vector<std::string>>> spellings = {
      {kDay,
       {"2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "31-Jan-24", "January 31st, 2024", "20240131", "45322"}},
      {kMoment,
       {"2024-01-31T20:26:00Z", "2024-01-31 20:26", "2024-02-01T01:56:00+05:30", "2024-01-31 15:26:00 -0500",
        "2024-01-31 20:26:00 UTC", "1/31/2024 8:26 PM", "Wed, 31 Jan 2024 20:26:00 GMT", "31/Jan/2024:21:26:00 +0100",
        "Wed Jan 31 20:26:00 +0000 2024", "20240131T202600Z", "20240131202600", "45322.85138889", "1706732760",
        "1706732760.0", "1.70673276e9", "1706732760000", "1706732760000000", "1706732760000000000"}},
      {kMoment + 123'456, {"2024-01-31T20:26:00.123456789Z", "1706732760.123456", "1706732760123456789"}},
      {kDay + 60'000'000, {"1/31/2024 12:01 AM"}},
      {-86'400'000'000, {"1969-12-31", "-86400"}},
  };
  for (const auto& [time, cells] : spellings) {
    for (const std::string& cell : cells) EXPECT_EQ(LogOf(Table("time", {cell})).at(0).time, time) << cell;
  }
  for (const std::string cell : {"2024-13-01", "31/31/2024", "2024-01-31 25:00", "2024-01-31 8:26 EST", "soon"}) {
    EXPECT_TRUE(Refused(Table("time", {"2024-01-31", cell}), {"line 3", "not a time"})) << cell;
  }
  EXPECT_EQ(LogOf(Table("time", {"45322"}), {.time_unit = TimeUnit::kMilliseconds}).at(0).time, 45'322'000);
  EXPECT_TRUE(Refused(Table("time", {"1706732760000", "1706732760001", "1706732760"}), {"line 4", "--time-unit"}));
}

TEST(LogTimes, TheWholeColumnDecidesTheOrderOfDayAndMonth) {
  constexpr int64_t kJanuary2 = 1'704'153'600'000'000;
  constexpr int64_t kFebruary1 = 1'706'745'600'000'000;
  const std::string unclear = Table("date", {}) + Repeated("u;i;01/02/2024\n", 80'000);  // Several pieces.
  const Log day_first = LogOf(unclear + "u;i;13/02/2024\n");
  EXPECT_EQ(day_first.summary().earliest_time, kFebruary1);
  EXPECT_THAT(day_first.summary().notes, Contains("dates are day-first"));
  EXPECT_EQ(LogOf(unclear + "u;i;01/13/2023\n").summary().latest_time, kJanuary2);

  const std::string one = Table("date", {"01/02/2024"});
  EXPECT_EQ(LogOf(one, {.date_order = DateOrder::kMonthFirst}).at(0).time, kJanuary2);
  EXPECT_TRUE(Refused(one, {"line 2", "\"01/02/2024\"", "--date-order day-first", "--date-order month-first"}));
  EXPECT_TRUE(Refused(Table("date", {"13/01/2024", "01/13/2024"}), {"line 2", "line 3", "--date-order"}));

  const TempFolder folder;
  folder.Write("1.csv", one);
  folder.Write("2.csv", Table("date", {"01/13/2024"}));
  EXPECT_EQ(ReadLog(folder.path()).at(0).time, kJanuary2);
}

TEST(LogSignals, SkippedRowsAreCountedWithTheirReasonAndPlace) {
  const Log log = LogOf("user,item,rating,time\n1,a,0,5\n,a,1,5\nNA,a,1,5\n1,\\N,1,5\n1,a,,5\n1,a,1,\n");
  EXPECT_THAT(Lines(log), ElementsAre("1|a|0|5"));
  EXPECT_EQ(log.summary().skipped, 5);
  const std::string text = Describe(log.summary());
  for (const char* phrase : {"comma-separated with a header", "value = \"rating\"", "1 event, 1 user, 1 item",
                             "2 rows: no user, first at ", "log.csv, line 3\n", "no item", "no value", "no time"}) {
    EXPECT_THAT(text, HasSubstr(phrase));
  }
}

TEST(LogSignals, EventsAreWeighted) {
  const ReadOptions options = {.event_weights = {{"view", 1}, {"buy", 5}, {"like", 2}}};
  const Log log = LogOf("user,item,quantity,action\n1,a,,view\n1,a,2,Buy\n1,b,1,share\n", options);
  EXPECT_THAT(Lines(log), ElementsAre("1|a|1", "1|a|10"));
  EXPECT_EQ(log.summary().skipped, 1);
  EXPECT_THAT(log.summary().notes, Contains("no row has the event \"like\""));
  EXPECT_THAT(Lines(LogOf("1,a,view\n1,a,buy\n", options)), ElementsAre("1|a|1", "1|a|5"));
  EXPECT_TRUE(Refused("user,item\n1,a\n", {"--event-column"}, ErrorCode::kInvalidArgument, options));
}

TEST(LogSignals, FiltersApplyUntilNothingChanges) {
  const std::string text = "user,item,rating\n3,c,1\n1,a,0.7\n1,b,4\n2,a,5\n2,b,0\n3,a,3\n";
  EXPECT_THAT(Lines(LogOf(text, {.min_value = 0.7})), ElementsAre("3|c|1", "1|a|0.7", "1|b|4", "2|a|5", "3|a|3"));
  const Log core = LogOf(text, {.min_user_events = 2, .min_item_events = 2});
  EXPECT_THAT(Lines(core), ElementsAre("1|a|0.7", "1|b|4", "2|a|5", "2|b|0"));
  EXPECT_EQ(core.summary().users, 2);
  EXPECT_EQ(core.summary().skipped, 2);
  EXPECT_TRUE(Refused("user,item\n1,a\n", {"--value-column"}, ErrorCode::kInvalidArgument, {.min_value = 1}));
}

TEST(Items, HaveIdsTitlesAndAttributes) {
  const TempFolder folder;
  for (const std::string text :
       {"movieId,title,genres\n1,Old,Drama\n2,\"Up, Up\",\n,None,\n1.0,Cats,A|B\n", "1::Cats::A|B\n2::Up, Up::\n",
        R"([{"title":"Cats","id":1,"genres":["A","B"]},{"id":2,"title":"Up, Up"}])"}) {
    SCOPED_TRACE(text);
    const ItemTable items = ReadItems(folder.Write("items", text));
    EXPECT_THAT(items.ids, ElementsAre("1", "2"));
    EXPECT_THAT(items.columns, ElementsAre("title", "genres"));
    EXPECT_THAT(items.cells, ElementsAre(ElementsAre("Cats", "Up, Up"), ElementsAre("A|B", "")));
    EXPECT_EQ(items.title_column, 0);
  }
  EXPECT_THAT(ReadItems(folder.Write("items", "sku,ref\na,b\n"), {.item_column = "ref"}).ids, ElementsAre("b"));
  EXPECT_TRUE(
      Fails([&] { ReadItems(folder.Write("items", "item,title\n")); }, ErrorCode::kInvalidArgument, {"no items"}));
}

TEST(IdLists, AreLinesOrTheItemColumn) {
  const TempFolder folder;
  const auto read = [&](std::string_view text) { return ReadIds(folder.Write("ids", text)); };
  EXPECT_THAT(read("whole milk\r\n\r\nMatrix, The\r\n"), ElementsAre("whole milk", "Matrix, The"));
  EXPECT_THAT(read("POST\n85123\n71053\n"), ElementsAre("POST", "85123", "71053"));
  EXPECT_THAT(read("book\ntea\n"), ElementsAre("book", "tea"));
  for (const char* text : {"1\n2", "movieId\n1.0\n2.0\n", "stock,item\n9,1\n9,2\n", "1\tUp\n2\tCats\n", "[1, 2]"}) {
    EXPECT_THAT(read(text), ElementsAre("1", "2")) << text;
  }
  for (const char* text : {"", "item\n", "[]"}) EXPECT_THAT(read(text), IsEmpty()) << text;
}

TEST(Pairs, KeepEveryRowInItsPlace) {
  const TempFolder folder;
  const IdPairs pairs = ReadPairs(folder.Write("pairs", "item,rating,user\na,?,1.0\nb,?,NA\na,?,1.0\n"));
  EXPECT_THAT(pairs.users, ElementsAre("1", "", "1"));
  EXPECT_THAT(pairs.items, ElementsAre("a", "b", "a"));
}

}  // namespace
}  // namespace walnut::test
