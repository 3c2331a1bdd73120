// What a server parses. An input that starts with a journal's first byte is a journal. Any other is a request: a method
// and a target as in HTTP, and then on the next line a body. Either must fail cleanly or give what its reader promises.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "core/hash.h"
#include "fuzzing.h"
#include "io/journal.h"
#include "serve/arguments.h"
#include "serve/routes.h"
#include "walnut/error.h"

namespace walnut::fuzz {
namespace {

struct JournalContents {
  std::vector<io::JournalRecord> records;
  int64_t end = 0;

  bool operator==(const JournalContents&) const = default;
};

std::optional<JournalContents> ReadJournal(std::string_view bytes) {
  JournalContents contents;
  try {
    const io::JournalReader reader(FileOf({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}));
    contents.end = reader.Read([&](io::JournalRecord& record) { contents.records.push_back(record); });
  } catch (const Error& error) {
    Require(error.code() == ErrorCode::kDataLoss || error.code() == ErrorCode::kFailedPrecondition);
    return std::nullopt;
  }
  return contents;
}

void CheckJournal(std::string_view bytes) {
  const std::optional<JournalContents> contents = ReadJournal(bytes);
  if (!contents) return;
  Require(contents->end <= std::ssize(bytes));
  for (const io::JournalRecord& record : contents->records) {
    Require(std::isfinite(record.value.value_or(0)));
    Require(record.action != io::RecordAction::kEvent || (!record.user.empty() && !record.item.empty()));
  }
  Require(ReadJournal(bytes.substr(0, contents->end)) == contents);  // Cutting a torn end off loses no record.
}

// Mends the checksums, so that mutations reach the records behind them. docs/journal.md gives the offsets.
std::string WithChecksums(std::string_view bytes) {
  constexpr size_t kFileHeaderBytes = 32;
  constexpr size_t kBlockHeaderBytes = 16;
  std::string mended(bytes);
  if (bytes.size() < kFileHeaderBytes) return mended;
  const auto store = [&](size_t at, uint64_t hash) { std::memcpy(&mended[at], &hash, sizeof(hash)); };
  uint64_t origin = 0;
  std::memcpy(&origin, &bytes[16], sizeof(origin));
  store(24, Hash(bytes.substr(0, 24)));
  uint32_t size = 0;
  for (size_t at = kFileHeaderBytes; at + kBlockHeaderBytes <= bytes.size(); at += kBlockHeaderBytes + size) {
    std::memcpy(&size, &bytes[at + 4], sizeof(size));
    store(at + 8, Hash(bytes.substr(at + kBlockHeaderBytes, size), origin));
  }
  return mended;
}

void CheckValue(const serve::Field& field, const serve::Argument& value) {
  using enum serve::Type;
  if (field.type == kId) Require(!value.text.empty() && std::ssize(value.text) <= 4 * serve::kMostCharacters);
  for (const serve::Argument::Cell& cell : value.cells) {
    Require(!cell.column.empty() && std::ssize(cell.text) <= 4 * serve::kMostCellCharacters);
  }
  if (field.type == kCount) Require(1 <= value.number && value.number <= serve::kMostCount);
  if (field.type == kValue) Require(std::abs(value.number) <= serve::kMostValue);
  size_t known = 0;
  for (const serve::Field& member : field.members) {
    const serve::Argument* given = value.Find(member.name);
    Require(given != nullptr || !member.required);
    if (given == nullptr) continue;
    ++known;
    if (member.most == 0) {
      CheckValue(member, *given);
      continue;
    }
    Require(std::ssize(given->parts) <= member.most);
    for (const serve::Argument& element : given->parts) CheckValue(member, element);
  }
  Require(known == value.parts.size());
}

// Takes the text up to the separator off the front, and the separator too.
std::string_view TakeUntil(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

void CheckRequest(std::string_view text) {
  const std::string_view method = TakeUntil(' ', text);
  std::string_view query = TakeUntil('\n', text);
  const std::string_view path = TakeUntil('?', query);
  for (const serve::Route& route : serve::Routes()) {
    if (route.method != method || route.takes.members.empty() || !path.starts_with(route.fixed_path())) continue;
    try {
      CheckValue(route.takes, route.has_body() ? ParseBody(route.takes, text)
                              : route.has_path_part()
                                  ? ParsePathPart(route.takes, path.substr(route.fixed_path().size()))
                                  : ParseQuery(route.takes, query));
    } catch (const Error& error) {
      Require(error.code() == ErrorCode::kInvalidArgument);
    }
  }
}

}  // namespace
}  // namespace walnut::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (input.starts_with('\x89')) {
    walnut::fuzz::CheckJournal(input);
    walnut::fuzz::CheckJournal(walnut::fuzz::WithChecksums(input));
  } else {
    walnut::fuzz::CheckRequest(input);
  }
  return 0;
}
