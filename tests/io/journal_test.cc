#include "io/journal.h"

#include <gmock/gmock.h>

#include <functional>
#include <vector>

#include "support/disk_limit.h"
#include "support/errors.h"
#include "support/files.h"

namespace walnut::io {
namespace {

using test::Contents;
using test::Fails;
using Records = std::vector<JournalRecord>;
using enum RecordAction;

class JournalTest : public testing::Test {
 protected:
  // Three blocks, of two records, one and one.
  JournalTest() {
    Journal journal(folder_.path());
    journal.Replay([](JournalRecord&) {});
    for (const auto& [first, count] : {std::pair(0, 2), {2, 1}, {3, 1}}) {
      journal.Append(std::span(records_).subspan(first, count));
      ends_.push_back(Contents(file_).size());
    }
  }

  Records Read() const {
    Records records;
    JournalReader(file_).Read([&](JournalRecord& record) { records.push_back(record); });
    return records;
  }

  const Records records_ = {{kEvent, 1, -5, 2.5F, "ann", std::string("a\0\xFF", 3), "buy", "e1"},
                            {kEvent, 2, 6, std::nullopt, "bob", "b"},
                            {.action = kBlock, .position = 7, .item = "c"},
                            {kEvent, 9, 8, 0.0F, "ann", "d"}};
  const test::TempFolder folder_;
  const std::filesystem::path file_ = folder_ / "journal";
  std::vector<size_t> ends_;
};

TEST_F(JournalTest, ACutAnywhereKeepsTheWholeBlocksBeforeIt) {
  const std::string bytes = Contents(file_);
  for (size_t size = 32; size <= bytes.size(); ++size) {
    folder_.Write("journal", bytes.substr(0, size));
    const size_t blocks = std::ranges::upper_bound(ends_, size) - ends_.begin();
    ASSERT_EQ(Read(), Records(records_.begin(), records_.begin() + (blocks == 0 ? 0 : blocks + 1))) << size;
  }
}

TEST_F(JournalTest, WritingGoesOnAfterATornEnd) {
  folder_.Write("journal", Contents(file_).substr(0, ends_[1] + 20) + std::string(500, '\0'));
  Journal journal(folder_.path());
  EXPECT_EQ(journal.Replay([](JournalRecord&) {}), 520);
  journal.Append({&records_[3], 1});
  EXPECT_EQ(Read(), records_);
  EXPECT_EQ(Contents(file_).size(), ends_[2]);
}

TEST_F(JournalTest, AFlippedByteBeforeTheLastBlockIsRefused) {
  const std::string bytes = Contents(file_);
  for (size_t at = 0; at < ends_[1]; ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    folder_.Write("journal", damaged);
    ASSERT_TRUE(Fails([&] { Read(); }, ErrorCode::kDataLoss, {"damaged"})) << at;
  }
}

TEST_F(JournalTest, DamageOverSeveralBlocksIsNoTornEnd) {
  const std::string bytes = Contents(file_);
  const auto flipped = [&](std::initializer_list<size_t> places) {
    std::string damaged = bytes;
    for (const size_t at : places) damaged[at] ^= 0x10;
    return damaged;
  };
  const size_t second = ends_[0];
  const size_t third = ends_[1];
  const std::string first = bytes.substr(0, second);
  for (const std::string& damaged :
       {flipped({second + 30, third + 30}),  // The records of both.
        flipped({second + 30, third}),       // The last block's mark.
        flipped({second + 5, third + 30}),   // A size that covers the last block.
        flipped({second, third + 30}), first + std::string(600, 'x'), first + std::string(5000, '\0')}) {
    folder_.Write("journal", damaged);
    const std::string advice = "truncate -s " + std::to_string(second);
    EXPECT_TRUE(Fails([&] { Journal(folder_.path()).Replay([](JournalRecord&) {}); }, ErrorCode::kDataLoss, {advice}));
    EXPECT_EQ(Contents(file_), damaged);
  }
}

TEST_F(JournalTest, AnIdThatMimicsABlockDoesNotMakeATornEndDamage) {
  Journal journal(folder_.path());
  journal.Replay([](JournalRecord&) {});
  journal.Append(Records{{kEvent, 10, 0, std::nullopt,
                          "\x89"
                          "blk" +
                              std::string(12, '\0'),
                          "a"},
                         records_[1]});
  std::filesystem::resize_file(file_, Contents(file_).size() - 1);
  EXPECT_EQ(Read(), records_);
}

TEST_F(JournalTest, ATornEndIsCutOnlyOnceItIsCopied) {
  const std::string bytes = Contents(file_).substr(0, ends_[2] - 1);
  folder_.Write("journal", bytes);
  std::filesystem::permissions(file_, std::filesystem::perms::owner_all);
  Journal journal(folder_.path());
  journal.Replay([](JournalRecord&) {});
  const auto append_on_a_full_disk = [&] {
    const test::DiskLimit limit(0);
    journal.Append(records_);
  };
  EXPECT_TRUE(Fails(append_on_a_full_disk, ErrorCode::kIo));
  EXPECT_EQ(Contents(file_), bytes);

  const std::filesystem::path copy = journal.SetTornEndAside();
  EXPECT_EQ(Contents(file_), bytes.substr(0, ends_[1]));
  EXPECT_EQ(std::filesystem::status(copy).permissions(), std::filesystem::perms::owner_all);
  journal.RemoveTornEndsWith("bob");
  EXPECT_EQ(Contents(copy), bytes.substr(ends_[1]));
  journal.RemoveTornEndsWith("ann");
  EXPECT_FALSE(std::filesystem::exists(copy));
}

TEST_F(JournalTest, NothingIsWrittenOnceAnotherProgramHasTouchedTheFile) {
  const std::string bytes = Contents(file_);
  std::string another = bytes;
  another[16] ^= 1;  // The origin.
  const std::vector<std::function<void()>> mishaps = {
      [&] { std::filesystem::remove(file_); }, [&] { std::filesystem::rename(folder_.Write("copy", bytes), file_); },
      [&] { folder_.Write("journal", bytes.substr(0, ends_[0])); }, [&] { folder_.Write("journal", bytes + bytes); },
      [&] { folder_.Write("journal", another); }};
  const auto keep = [](const JournalRecord&) { return true; };
  for (const bool is_rewritten : {false, true}) {
    for (const std::function<void()>& mishap : mishaps) {
      folder_.Write("journal", bytes);
      Journal journal(folder_.path());
      journal.Replay([](JournalRecord&) {});
      if (is_rewritten) journal.Rewrite(keep, {});
      mishap();
      EXPECT_TRUE(Fails([&] { journal.Append(records_); }, ErrorCode::kIo, {"restart the server"}));
      EXPECT_TRUE(Fails([&] { journal.Rewrite(keep, {}); }, ErrorCode::kIo, {"restart the server"}));
    }
  }
}

TEST_F(JournalTest, ARewriteKeepsTheOriginAndThePositionsAndLeavesNoTrace) {
  folder_.Write(".walnut-1-1.tmp", Contents(file_));
  const JournalReader earlier(file_);
  Journal journal(folder_.path());
  EXPECT_FALSE(std::filesystem::exists(folder_ / ".walnut-1-1.tmp"));
  journal.Replay([](JournalRecord&) {});
  const JournalRecord erasure = {.action = kErasure, .position = 10, .user = Tombstone("ann", journal.origin())};
  const JournalRecord later = {kEvent, 11, 0, std::nullopt, "cy", std::string(60'000, 'x')};
  journal.Rewrite([](const JournalRecord& record) { return record.user != "ann"; }, {&erasure, 1});
  journal.Append(Records(20, later));  // Larger than the reader's window.
  Records wanted = {records_[1], records_[2], erasure};
  wanted.resize(23, later);
  EXPECT_TRUE(Read() == wanted);
  EXPECT_EQ(JournalReader(file_).origin(), earlier.origin());
  EXPECT_EQ(Contents(file_).find("ann"), std::string::npos);
}

TEST_F(JournalTest, HasVersion2OnlyWhileARecordNeedsIt) {
  Journal journal(folder_.path());
  journal.Replay([](JournalRecord&) {});
  EXPECT_EQ(JournalReader(file_).version(), 1);
  Records added = {{.action = kItemChange, .position = 10, .item = "a", .fields = {{"price", "4.5"}, {"tags", ""}}},
                   {.action = kItemChange, .position = 11, .item = "b"},
                   {.position = 12, .value = 2.0F, .user = "ann", .item = "a", .fields = {{"answer", "x"}}}};
  journal.Append(added);
  added.insert(added.begin(), records_.begin(), records_.end());
  EXPECT_EQ(Read(), added);
  journal.Rewrite([](const JournalRecord& record) { return record.action != kItemChange; }, {});
  EXPECT_EQ(JournalReader(file_).version(), 2);
  journal.Rewrite([](const JournalRecord& record) { return record.fields.empty(); }, {});
  EXPECT_EQ(JournalReader(file_).version(), 1);
  EXPECT_EQ(Read(), records_);
}

TEST_F(JournalTest, HasOneWriter) {
  const Journal journal(folder_.path());
  EXPECT_TRUE(Fails([&] { Journal{folder_.path()}; }, ErrorCode::kFailedPrecondition, {"another server"}));
}

// The file was put together from docs/journal.md, by other code. It must never be written again.
TEST(JournalFormatTest, ReadsVersion1) {
  const JournalReader reader("tests/io/version1.journal");
  Records records;
  EXPECT_EQ(reader.Read([&](JournalRecord& record) { records.push_back(record); }), reader.size());
  EXPECT_EQ(records, (Records{{kEvent, 1, 1'700'000'000'000'000, 2.5F, "ann", "tea", "buy", "e1", "s"},
                              {.action = kBlock, .position = 2, .item = "tea"},
                              {.action = kUnblock, .position = 3, .item = "tea"},
                              {.action = kErasure, .position = 4, .user = Tombstone("bob", 42)}}));
}

}  // namespace
}  // namespace walnut::io
