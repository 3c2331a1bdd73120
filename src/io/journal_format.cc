#include "io/journal_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>

#include "core/hash.h"

namespace walnut::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint8_t kHasValue = 1;
constexpr uint8_t kHasFields = 2;  // The texts are then followed by a count of fields, and by the fields.

struct RecordHeader {
  uint64_t position = 0;
  int64_t time = 0;
  float value = 0;
  RecordAction action = {};
  uint8_t flags = 0;
  std::array<uint16_t, 5> sizes = {};  // Of the texts that follow.
};

struct FieldHeader {
  uint16_t name_size = 0;
  uint16_t text_size = 0;
};

static_assert(sizeof(FileHeader) == 32 && sizeof(BlockHeader) == 16 && sizeof(RecordHeader) == 32);

constexpr std::array kTexts = {&JournalRecord::user, &JournalRecord::item, &JournalRecord::type, &JournalRecord::id,
                               &JournalRecord::session};

bool TakeText(std::string_view& bytes, size_t size, std::string& text) {
  if (bytes.size() < size) return false;
  text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return true;
}

bool DecodeFields(std::string_view& bytes, JournalRecord& record) {
  const uint16_t count = Take<uint16_t>(bytes).value_or(0);
  while (record.fields.size() < count) {
    const std::optional<FieldHeader> header = Take<FieldHeader>(bytes);
    auto& [name, text] = record.fields.emplace_back();
    if (!header || !TakeText(bytes, header->name_size, name) || !TakeText(bytes, header->text_size, text)) return false;
    if (name.empty()) return false;
  }
  return count > 0;
}

}  // namespace

uint64_t ChecksumOf(const FileHeader& header) {
  return Hash(BytesOf(header).substr(0, offsetof(FileHeader, checksum)));
}

std::string HeaderOf(uint32_t version, uint64_t origin) {
  FileHeader header = {.version = version, .origin = origin};
  header.checksum = ChecksumOf(header);
  return std::string(BytesOf(header));
}

uint32_t VersionFor(std::span<const JournalRecord> records) {
  const auto is_of_first_version = [](const JournalRecord& record) {
    return record.action <= RecordAction::kErasure && record.fields.empty();
  };
  return std::ranges::all_of(records, is_of_first_version) ? kFirstVersion : kVersion;
}

void EncodeRecord(const JournalRecord& record, std::string& out) {
  RecordHeader header = {record.position, record.time, record.value.value_or(0), record.action};
  if (record.value) header.flags |= kHasValue;
  if (!record.fields.empty()) header.flags |= kHasFields;
  for (size_t i = 0; i < kTexts.size(); ++i) header.sizes[i] = static_cast<uint16_t>((record.*kTexts[i]).size());
  out += BytesOf(header);
  for (const auto text : kTexts) out += record.*text;
  if (record.fields.empty()) return;
  out += BytesOf(static_cast<uint16_t>(record.fields.size()));
  for (const auto& [name, text] : record.fields) {
    out += BytesOf(FieldHeader{static_cast<uint16_t>(name.size()), static_cast<uint16_t>(text.size())});
    out.append(name).append(text);
  }
}

bool DecodeRecord(std::string_view& bytes, JournalRecord& record) {
  using enum RecordAction;
  const std::optional<RecordHeader> header = Take<RecordHeader>(bytes);
  if (!header || header->action < kEvent || header->action > kTrimMark || !std::isfinite(header->value)) return false;
  if ((header->flags & ~(kHasValue | kHasFields)) != 0) return false;
  record.action = header->action;
  record.position = header->position;
  record.time = header->time;
  record.value = (header->flags & kHasValue) != 0 ? std::optional(header->value) : std::nullopt;
  for (size_t i = 0; i < kTexts.size(); ++i) {
    if (!TakeText(bytes, header->sizes[i], record.*kTexts[i])) return false;
  }
  record.fields.clear();
  if ((header->flags & kHasFields) != 0 && !DecodeFields(bytes, record)) return false;
  if (record.action == kItemChange) return !record.item.empty();
  return record.action != kEvent || (!record.user.empty() && !record.item.empty());
}

std::string BlockOf(std::string_view records, uint64_t origin) {
  const BlockHeader header = {.size = static_cast<uint32_t>(records.size()), .checksum = Hash(records, origin)};
  return std::string(BytesOf(header)).append(records);
}

std::optional<std::string_view> RecordsOf(std::string_view bytes, uint64_t origin) {
  const std::optional<BlockHeader> header = Take<BlockHeader>(bytes);
  if (!header || header->mark != kBlockMark || header->size > bytes.size()) return std::nullopt;
  bytes = bytes.substr(0, header->size);
  return Hash(bytes, origin) == header->checksum ? std::optional(bytes) : std::nullopt;
}

bool CanBeOneTornWrite(std::string_view rest) {
  constexpr size_t kPageBytes = 4096;   // A file system may fill up the last page with zeros.
  constexpr size_t kSectorBytes = 512;  // Without a header to give the size, no more than this passes for one write.
  const std::string_view mark = BytesOf(kBlockMark);
  const size_t zeros = rest.size() - (rest.find_last_not_of('\0') + 1);
  const size_t written = rest.size() - std::min(zeros, kPageBytes);
  const std::optional<BlockHeader> header = Take<BlockHeader>(rest);
  if (!header) return true;
  const bool has_size = header->mark == kBlockMark && header->size <= Journal::kMostBlockBytes;
  if (written > (has_size ? sizeof(BlockHeader) + header->size : kSectorBytes)) return false;

  // The size may be what is damaged, so look for another header. Whole records are skipped, since an id may mimic one.
  JournalRecord record;
  for (std::string_view next = rest; has_size && !next.starts_with(mark) && DecodeRecord(next, record);) rest = next;
  for (size_t at = rest.find(mark); at != std::string_view::npos; at = rest.find(mark, at + 1)) {
    std::string_view bytes = rest.substr(at);
    const std::optional<BlockHeader> later = Take<BlockHeader>(bytes);
    if (later && later->size <= Journal::kMostBlockBytes) return false;
  }
  return true;
}

int64_t TextBytes(const JournalRecord& record) {
  size_t bytes = 0;
  for (const auto text : kTexts) bytes += (record.*text).size();
  for (const auto& [name, text] : record.fields) bytes += sizeof(FieldHeader) + name.size() + text.size();
  return static_cast<int64_t>(bytes);
}

std::string Tombstone(std::string_view user, uint64_t origin) { return std::string(BytesOf(Hash(user, origin))); }

uint64_t RetryKey(const JournalRecord& event) { return Hash(event.id, Hash(event.user)); }

JournalRecord TrimMark(uint64_t position, std::span<const uint64_t> retry_keys) {
  constexpr size_t kKeysInField = 4096;
  JournalRecord mark = {.action = RecordAction::kTrimMark, .position = position};
  for (size_t i = 0; i < retry_keys.size(); ++i) {
    if (i % kKeysInField == 0) mark.fields.emplace_back("retry_keys", "");
    mark.fields.back().second += BytesOf(retry_keys[i]);
  }
  return mark;
}

std::vector<uint64_t> RetryKeysOf(const JournalRecord& trim_mark) {
  std::vector<uint64_t> keys;
  for (const auto& [name, text] : trim_mark.fields) {
    std::string_view bytes = text;
    while (const std::optional<uint64_t> key = Take<uint64_t>(bytes)) keys.push_back(*key);
  }
  return keys;
}

}  // namespace walnut::io
