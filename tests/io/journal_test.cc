#include "io/journal.h"

#include <gmock/gmock.h>

#include <vector>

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

TEST_F(JournalTest, HasOneWriter) {
  const Journal journal(folder_.path());
  EXPECT_TRUE(Fails([&] { Journal{folder_.path()}; }, ErrorCode::kFailedPrecondition, {"another server"}));
}

// The file was put together from docs/serving.md, by other code. It must never be written again.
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
