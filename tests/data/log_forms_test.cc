// The forms of a file: syntax, encoding, compression, several files, and the limits.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "data/event_log.h"
#include "data/log_files.h"
#include "data/read/limits.h"
#include "walnut/runtime.h"

namespace walnut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kHeader = "user,item,rating,time\n";
const std::string kRows = "1,007,4.5,1700000000\n2,café,1250,1700000060\n1,7,3,1700086400\n";
const std::string kClean = kHeader + kRows;
const std::string kJson = R"({"user":1,"item":"007","rating":4.5,"time":1700000000}
{"item":"caf\u00e9","user":"2","rating":1250,"time":"2023-11-14T22:14:20Z","more":{"a":["}{"]}}
{"user":1.0,"item":7,"rating":"3","time":1700086400}
)";

std::string Utf16(const std::string& text, bool big_endian) {
  std::string wide;
  for (const char c : Replaced(text, "é", "\xE9")) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

uint64_t Digest(const Log& log) { return data::EventsOf(log).sources.at(0).digest; }

TEST(LogForms, AllGiveTheEventsAndTheDigestOfTheCleanFile) {
  const std::string semicolons = Replaced(kClean, ",", ";");
  const std::vector<std::pair<std::string, std::string>> forms = {
      {"tabs", Replaced(kClean, ",", "\t")},
      {"semicolons", semicolons},
      {"pipes", Replaced(kClean, ",", "|")},
      {"spaces", Replaced(kClean, ",", " ")},
      {"aligned", "  " + Replaced(Replaced(kClean, ",", "   "), "\n", " \n ")},
      {"colons", Replaced(kClean, ",", "::")},
      {"no header", kRows},
      {"colons, no header", Replaced(kRows, ",", "::")},
      {"spaces, no header", Replaced(kRows, ",", " ")},
      {"comments, no header", "# Who rated what\n% 3 rows\n" + kRows},
      {"foreign header", "wer,was,wie,wann\n" + kRows},
      {"typed header", "user_id:token,item_id:token,rating:float,timestamp:float\n" + kRows},
      {"row numbers", "," + kHeader + "0,1,007,4.5,1700000000\n1,2,café,1250,1700000060\n2,1,7,3,1700086400\n"},
      {"CRLF", Replaced(kClean, "\n", "\r\n")},
      {"CR", Replaced(kClean, "\n", "\r")},
      {"no last line end", kClean.substr(0, kClean.size() - 1)},
      {"blank rows", "\n" + Replaced(kClean, "\n", "\n\n,,,\n \n")},
      {"titles", "Ratings, by user\n,,,\nExported 2024,,,\n" + kClean},
      {"repeated header", Replaced(kClean, "\n2,", "\n\xEF\xBB\xBF" + kHeader + "2,")},
      {"sep line", "sep=;\r\n" + semicolons},
      {"padding", Replaced(kClean, ",", " ,\t ")},
      {"quotes", "\"" + Replaced(Replaced(kClean, ",", "\",\""), "\n", "\"\n\"") + "\""},
      {"trailing delimiter", Replaced(kClean, "\n", ",\n")},
      {"decimal comma", Replaced(Replaced(semicolons, "4.5", "4,5"), "1250", "1.250")},
      {"decimal comma, no header", Replaced(Replaced(kRows, ",", ";"), "4.5", "4,5")},
      {"thousands", Replaced(kClean, "1250", "\"1,250\"")},
      {"floats for ids", Replaced(kClean, "\n1,", "\n1.0,")},
      {"byte-order mark", "\xEF\xBB\xBF" + kClean},
      {"Windows-1252", Replaced(kClean, "é", "\xE9")},
      {"UTF-16LE", "\xFF\xFE" + Utf16(kClean, false)},
      {"UTF-16BE", "\xFE\xFF" + Utf16(kClean, true)},
      {"UTF-16 without a mark", Utf16(kClean, false)},
      {"gzip", Gzip(kClean)},
      {"joined gzip", Gzip(kHeader) + Gzip(kRows) + std::string(9, '\0')},
      {"zstd", Zstd(kClean)},
      {"zstd after a skippable frame", std::string("\x5E\x2A\x4D\x18\x01\0\0\0x", 9) + Zstd(kClean)},
      {"joined zstd", Zstd(kHeader) + Zstd(kRows)},
      {"gzip of UTF-16", Gzip("\xFF\xFE" + Utf16(kClean, false))},
      {"JSON Lines", kJson},
      {"JSON array", "[" + Replaced(kJson, "}\n{", "},{") + "]"},
      {"indented JSON", "[\n" + Replaced(Replaced(kJson, ",\"", ",\n  \""), "}\n{", "},\n{") + "]\n"},
  };
  const Log clean = LogOf(kClean);
  ASSERT_THAT(Lines(clean), ElementsAre("1|007|4.5|1700000000", "2|café|1250|1700000060", "1|7|3|1700086400"));
  for (const auto& [name, bytes] : forms) {
    SCOPED_TRACE(name);
    const Log log = LogOf(bytes);
    EXPECT_EQ(Lines(log), Lines(clean));
    EXPECT_EQ(Digest(log), Digest(clean));
  }
}

TEST(LogForms, DigestIgnoresOrderAndNothingElse) {
  const uint64_t digest = Digest(LogOf("user,item,rating,time\n1,a,2,5\n2,b,3,6\n"));
  EXPECT_EQ(Digest(LogOf("time,rating,item,user\n6,3,b,2\n5,2,a,1\n")), digest);
  for (const std::string rows : {"1,b,2,5\n2,a,3,6\n", "1,a,3,5\n2,b,2,6\n", "1,a,2,6\n2,b,3,5\n", "1,a,2,5\n"}) {
    EXPECT_NE(Digest(LogOf(kHeader + rows)), digest) << rows;
  }
}

TEST(LogForms, QuotesAndOddIdsComeBackByteForByte) {
  const Log log = LogOf(
      "user,item\n1,007\n1,7\n1,é\n1,9007199254740993\n1,\"a,\"\"b\"\"\"\n1,\" x\r\ny \"\n1,12\" pizza\n"
      "1,\"Cats\" live\n1,\"say \\\"hi\\\"\"\n1,1.0\n1,#1\n");
  EXPECT_THAT(Lines(log), ElementsAre("1|007", "1|7", "1|é", "1|9007199254740993", "1|a,\"b\"", "1| x\r\ny ",
                                      "1|12\" pizza", "1|\"Cats\" live", "1|say \"hi\"", "1|1.0", "1|#1"));
}

TEST(LogForms, OptionsOverrideTheGuesses) {
  EXPECT_THAT(Lines(LogOf("a~~b\nc~~d\n", {.delimiter = "~~"})), ElementsAre("a|b", "c|d"));
  EXPECT_THAT(Lines(LogOf("who,what\nann,tea\n", {.header = Header::kYes})), ElementsAre("ann|tea"));
  EXPECT_THAT(Lines(LogOf("user,item\n", {.header = Header::kNo})), ElementsAre("user|item"));
  EXPECT_THAT(Lines(LogOf("user,item\n1,\xE0\n", {.encoding = "cp1251"})), ElementsAre("1|а"));
  EXPECT_TRUE(Refused(kClean, {"--encoding"}, ErrorCode::kInvalidArgument, {.encoding = "klingon"}));
  EXPECT_TRUE(Refused("user,item\n1,\xE0\n", {"line 2"}, ErrorCode::kInvalidArgument, {.encoding = "utf-8"}));
}

TEST(LogForms, MalformedRowsAreAnErrorOrACount) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"3,c,1\n", "expected 4 fields, found 3"},
      {"3,c,d,1,5\n", "expected 4 fields, found 5"},
      {"3,\"c,1,5\n", "quote"},
      {"3,c,nan,5\n", "\"nan\" in column \"rating\""},
      {"3,c,inf,5\n", "\"inf\" in column \"rating\""},
      {"3,c,abc,5\n", "\"abc\" in column \"rating\""},
      {"3,c,1e39,5\n", "\"1e39\" in column \"rating\""},
      {"3,c,1,2023-02-29\n", "in column \"time\""},
      {"3,c,1,1700000000000\n", "--time-unit"},
  };
  for (const auto& [row, phrase] : rows) {
    SCOPED_TRACE(row);
    const std::string text = Replaced(kClean, "\n2,", "\n" + row + "2,");
    EXPECT_TRUE(Refused(text, {"log.csv, line 3", phrase, "--skip-bad-rows"}));
    const Log log = LogOf(text, {.skip_bad_rows = true});
    EXPECT_EQ(Lines(log), Lines(LogOf(kClean)));
    EXPECT_EQ(log.summary().skipped, 1);
  }
  const std::string cut_record = Replaced(kJson, "\n{\"item", "\n{\"user\":3,\"it\n{\"item");
  EXPECT_TRUE(Refused(cut_record, {"line 2", "not JSON"}));
  EXPECT_EQ(LogOf(cut_record, {.skip_bad_rows = true}).size(), 3);
  EXPECT_TRUE(Refused("// An export\n" + kJson, {"line 1", "not JSON"}));
  EXPECT_TRUE(Refused(kJson + R"({"user":123456789012345678901,"item":3})", {"line 4", "number too long"}));
  EXPECT_TRUE(Refused(kJson + R"({"user":[1,2],"item":3})", {"line 4", "one value"}));
  EXPECT_TRUE(Refused("1,2\n" + kRows, {"line 1", "expected 4 fields"}));
  EXPECT_TRUE(Refused(kClean + "item,user,rating,time\n", {"line 5", "another order"}));
}

TEST(LogForms, WhatIsNoLogSaysWhatToDo) {
  EXPECT_TRUE(Refused("", {"log.csv is empty"}));
  EXPECT_TRUE(Refused(kHeader, {"log.csv has no rows"}));
  EXPECT_TRUE(Refused("PAR1\x15\x04", {"Parquet", "CSV", "walnut-rec[formats]"}));
  EXPECT_TRUE(Refused("PK\x03\x04", {"workbook", "CSV"}));
  EXPECT_TRUE(Refused(std::string(999, '\0'), {"not text"}));
  EXPECT_TRUE(Refused("user,item\nNA,1\n", {"every row", "no user"}));
  EXPECT_TRUE(Fails([] { ReadLog("absent.csv"); }, ErrorCode::kNotFound, {"absent.csv"}));
}

TEST(LogForms, ACutArchiveIsNeverAShorterLog) {
  for (const std::string& archive : {Gzip(kClean), Zstd(kClean)}) {
    for (size_t size = 4; size < archive.size(); ++size) {
      EXPECT_TRUE(Refused(archive.substr(0, size), {"cut short"}, ErrorCode::kDataLoss)) << size;
    }
    EXPECT_TRUE(Refused(archive + "trailing text", {"damaged"}, ErrorCode::kDataLoss));
  }
  const std::string long_archive = Gzip(kHeader + Repeated(kRows, 20'000));
  EXPECT_TRUE(Refused(long_archive.substr(0, long_archive.size() - 1), {"cut short"}, ErrorCode::kDataLoss));
  EXPECT_TRUE(Refused("[" + Replaced(kJson, "}\n{", "},{"), {"closing bracket"}, ErrorCode::kDataLoss));
}

TEST(LogForms, RefusesWhatIsPastALimit) {
  constexpr ErrorCode kCode = ErrorCode::kResourceExhausted;
  const std::string endless = Repeated(Zstd(std::string(1 << 20, 'x')), 10'000);  // Ten gigabytes.
  EXPECT_TRUE(Refused(endless, {"line 1", "16 MiB"}, kCode));
  EXPECT_TRUE(Refused(Zstd(kClean) + endless, {"line 5", "16 MiB"}, kCode));
  EXPECT_TRUE(Refused(Zstd(kClean + "1,\"") + Repeated(Zstd(std::string(1 << 20, 'x') + "\n"), 99), {"line 5"}, kCode));
  EXPECT_TRUE(Refused(kClean + Repeated("1,", data::kMaxFields) + "\n", {"line 5", "16384 fields"}, kCode));

  const std::string longest_id(data::kMaxIdBytes, 'x');
  EXPECT_EQ(LogOf("user,item\n1," + longest_id).at(0).item, longest_id);
  EXPECT_TRUE(Refused("user,item\n1,x" + longest_id, {"line 2", "8192 bytes"}, kCode));

  const auto nested = [](size_t depth) {
    return R"({"user":1,"item":2,"x":)" + std::string(depth - 1, '[') + "0" + std::string(depth - 1, ']') + "}";
  };
  EXPECT_EQ(LogOf(nested(data::kMaxJsonDepth)).size(), 1);
  EXPECT_TRUE(Refused(nested(data::kMaxJsonDepth + 1), {"nested", "64"}, kCode));
}

// Most line ends lie within quotes or within a record, so most of the guessed cuts are wrong.
TEST(LogForms, PiecesAndThreadsDoNotShow) {
  constexpr int kCount = 12'000;
  std::string csv = "user,review,item\r\n";
  std::string json = "[";
  std::vector<Event> events;
  const std::string review = Repeated("1,\"\"a\"\",b\r\n", 60);
  const std::string parts = Repeated("{},\n", 50);
  for (int row = 0; row < kCount; ++row) {
    const Event& event = events.emplace_back(Event{std::to_string(row / 3), fmt::format("i{}", row * row % 5003)});
    csv += fmt::format("{},\"{}\",{}\r\n", event.user, review, event.item);
    json += fmt::format(R"({{"user":{},"parts":[{}{{}}],"item":"{}"}},)", event.user, parts, event.item);
  }
  json.back() = ']';
  const Log expected = Log::FromEvents(events);
  for (const int threads : {1, 5}) {
    const RunScope scope({.threads = threads});
    for (const std::string* text : {&csv, &json}) {
      const Log log = LogOf(*text);
      EXPECT_TRUE(data::EventsOf(log).user == data::EventsOf(expected).user);
      EXPECT_TRUE(data::EventsOf(log).item == data::EventsOf(expected).item);
      EXPECT_EQ(Digest(log), Digest(expected));
    }
    EXPECT_TRUE(Refused(csv + "1,2\r\n", {fmt::format("line {}:", 2 + 61 * kCount)}));
  }
}

TEST(LogForms, ReportsProgressAndCanBeCancelled) {
  const RunScope scope({.progress = [](const Progress& progress) {
    EXPECT_EQ(progress.stage, "reading");
    EXPECT_EQ(progress.total, kClean.size());
    return false;
  }});
  EXPECT_TRUE(Refused(kClean, {"reading"}, ErrorCode::kCancelled));
}

TEST(LogFiles, AFolderMayMixForms) {
  const TempFolder folder;
  folder.Write("day-1.csv", "user,item,rating\n17850,a,2\n");
  folder.Write("day-2.csv", "17850,b,3\n");
  folder.Write("day-3.csv", "user,item\n");
  folder.Write("day-4.jsonl", R"({"user":5,"item":"a"})");
  folder.Write("day-10.gz", Gzip("Rating;Item;User\n1,5;c;17850.0\n"));
  for (const char* aside : {"README.txt", "_SUCCESS", ".day-1.csv.crc"}) folder.Write(aside, "not a log");
  const std::array paths = {folder.path(), folder / "day-1.csv"};
  const Log log = ReadLog(paths);
  EXPECT_THAT(Lines(log), ElementsAre("17850|a|2", "17850|b|3", "5|a|1", "17850|c|1.5"));
  EXPECT_EQ(log.summary().users, 2);
  EXPECT_THAT(log.summary().notes, Contains(HasSubstr("given twice")));
  EXPECT_EQ(Digest(log), Digest(ReadLog(folder / "day-1.csv")));

  folder.Write("day-11.csv", "user,item,time\n1,a,5\n");
  EXPECT_TRUE(Fails([&] { ReadLog(folder.path()); }, ErrorCode::kInvalidArgument, {"day-11.csv", "--time-column"}));
}

TEST(LogFiles, ADashIsStandardInput) {
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string archive = Gzip(kClean);
  ASSERT_EQ(write(ends[1], archive.data(), archive.size()), archive.size());
  const int saved = dup(STDIN_FILENO);
  dup2(ends[0], STDIN_FILENO);
  for (const int end : ends) close(end);
  const Log log = ReadLog("-");
  dup2(saved, STDIN_FILENO);
  close(saved);
  EXPECT_EQ(Lines(log), Lines(LogOf(kClean)));
  EXPECT_THAT(log.summary().files, ElementsAre("standard input"));
}

TEST(LogFiles, PublicFilesGiveTheirCountsUnaided) {
  const std::vector<std::pair<std::string, std::array<int64_t, 5>>> files = {
      {"ml-latest-small/ratings.csv", {100'836, 610, 9'724, 100'836, 0}},
      {"movietweetings/ratings.dat", {100'000, 16'554, 10'506, 100'000, 0}},
      {"online-retail", {26'850, 948, 2'422, 23'596, 15'631}},
      {"as-saved/groceries.csv", {38'765, 3'898, 167, 34'766, 0}},
      {"as-saved/diginetica-item-views.csv", {12'391, 2'986, 7'139, 10'186, 0}},
  };
  for (const auto& [name, counts] : files) {
    const auto path = PublicData(name);
    if (!path) GTEST_SKIP() << name << " is absent";
    const Log log = ReadLog(*path);
    const LogSummary& found = log.summary();
    EXPECT_EQ((std::array{found.events, found.users, found.items, log.CountPairs(), found.skipped}), counts) << name;
  }
}

}  // namespace
}  // namespace walnut::test
