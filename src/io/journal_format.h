// The bytes of a journal, apart from its file. docs/journal.md describes them.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/journal.h"

namespace walnut::io {

inline constexpr uint32_t kFirstVersion = 1;
inline constexpr uint32_t kVersion = 2;
inline constexpr std::array<char, 12> kFileMark = {'\x89', 'w', 'a', 'l', 'n', 'u', 't', '-', 'j', 'n', 'l', '\n'};
inline constexpr std::array<char, 4> kBlockMark = {'\x89', 'b', 'l', 'k'};

struct FileHeader {
  std::array<char, 12> mark = kFileMark;
  uint32_t version = kFirstVersion;
  uint64_t origin = 0;
  uint64_t checksum = 0;  // Of the bytes before it.
};

struct BlockHeader {
  std::array<char, 4> mark = kBlockMark;
  uint32_t size = 0;      // Of the records that follow.
  uint64_t checksum = 0;  // Of those, with the origin as the seed.
};

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// Takes a T off the front, if there are enough bytes.
template <typename T>
std::optional<T> Take(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  bytes.remove_prefix(sizeof(T));
  return value;
}

uint64_t ChecksumOf(const FileHeader& header);
std::string HeaderOf(uint32_t version, uint64_t origin);

// Returns the lowest version of the format that can hold these records.
uint32_t VersionFor(std::span<const JournalRecord> records);

void EncodeRecord(const JournalRecord& record, std::string& out);

// Takes a record off the front of `bytes`. Returns false if they do not start with a valid one.
bool DecodeRecord(std::string_view& bytes, JournalRecord& record);

std::string BlockOf(std::string_view records, uint64_t origin);

// Returns the records of the block that starts here, if it is whole.
std::optional<std::string_view> RecordsOf(std::string_view bytes, uint64_t origin);

// Whether the bytes from a bad block to the end of the file can be a single write that a crash cut short. A block is
// written only after the one before it has reached the disk, so any sign of a second block means damage.
bool CanBeOneTornWrite(std::string_view rest);

}  // namespace walnut::io
