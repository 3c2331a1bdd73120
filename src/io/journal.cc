#include "io/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "core/errors.h"
#include "core/hash.h"
#include "core/progress.h"
#include "io/atomic_file.h"

namespace walnut::io {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kVersion = 1;
constexpr std::string_view kFileName = "journal";
constexpr std::array<char, 12> kFileMark = {'\x89', 'w', 'a', 'l', 'n', 'u', 't', '-', 'j', 'n', 'l', '\n'};
constexpr std::array<char, 4> kBlockMark = {'\x89', 'b', 'l', 'k'};

struct FileHeader {
  std::array<char, 12> mark = kFileMark;
  uint32_t version = kVersion;
  uint64_t origin = 0;
  uint64_t checksum = 0;  // Of the bytes before it.
};

struct BlockHeader {
  std::array<char, 4> mark = kBlockMark;
  uint32_t size = 0;      // Of the records that follow.
  uint64_t checksum = 0;  // Of those, with the origin as the seed.
};

struct RecordHeader {
  uint64_t position = 0;
  int64_t time = 0;
  float value = 0;
  RecordAction action = {};
  uint8_t has_value = 0;
  std::array<uint16_t, 5> sizes = {};  // Of the texts that follow.
};

static_assert(sizeof(FileHeader) == 32 && sizeof(BlockHeader) == 16 && sizeof(RecordHeader) == 32);

constexpr std::array kTexts = {&JournalRecord::user, &JournalRecord::item, &JournalRecord::type, &JournalRecord::id,
                               &JournalRecord::session};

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

uint64_t ChecksumOf(const FileHeader& header) {
  return Hash(BytesOf(header).substr(0, offsetof(FileHeader, checksum)));
}

void WriteHeader(uint64_t origin, AtomicFile& file) {
  FileHeader header = {.origin = origin};
  header.checksum = ChecksumOf(header);
  file.Write(BytesOf(header));
}

void Encode(const JournalRecord& record, std::string& out) {
  RecordHeader header = {record.position, record.time, record.value.value_or(0), record.action,
                         record.value.has_value()};
  for (size_t i = 0; i < kTexts.size(); ++i) header.sizes[i] = static_cast<uint16_t>((record.*kTexts[i]).size());
  out += BytesOf(header);
  for (const auto text : kTexts) out += record.*text;
}

bool Decode(std::string_view& bytes, JournalRecord& record) {
  using enum RecordAction;
  const std::optional<RecordHeader> header = Take<RecordHeader>(bytes);
  if (!header || header->action < kEvent || header->action > kErasure || !std::isfinite(header->value)) return false;
  record.action = header->action;
  record.position = header->position;
  record.time = header->time;
  record.value = header->has_value != 0 ? std::optional(header->value) : std::nullopt;
  for (size_t i = 0; i < kTexts.size(); ++i) {
    if (bytes.size() < header->sizes[i]) return false;
    record.*kTexts[i] = bytes.substr(0, header->sizes[i]);
    bytes.remove_prefix(header->sizes[i]);
  }
  return record.action != kEvent || (!record.user.empty() && !record.item.empty());
}

std::string BlockOf(std::string_view records, uint64_t origin) {
  const BlockHeader header = {.size = static_cast<uint32_t>(records.size()), .checksum = Hash(records, origin)};
  return std::string(BytesOf(header)).append(records);
}

// The records of the block that starts here, if it is whole.
std::optional<std::string_view> RecordsOf(std::string_view bytes, uint64_t origin) {
  const std::optional<BlockHeader> header = Take<BlockHeader>(bytes);
  if (!header || header->mark != kBlockMark || header->size > bytes.size()) return std::nullopt;
  bytes = bytes.substr(0, header->size);
  return Hash(bytes, origin) == header->checksum ? std::optional(bytes) : std::nullopt;
}

// Also clears away what a crash in a rewrite has left, since it may hold the events of someone who is erased later.
Descriptor TakeFolder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  Descriptor lock(error ? -1 : open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.is_open()) {
    throw IoError("cannot keep state in {}: {}", folder.string(), error ? error.message() : SystemMessage());
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw IoError("cannot lock {}: {}", folder.string(), SystemMessage());
    throw FailedPrecondition("another server keeps its state in {}; give each a folder of its own", folder.string());
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".tmp" && IsJournal(entry.path())) fs::remove(entry.path(), error);
  }
  return lock;
}

}  // namespace

std::string Tombstone(std::string_view user, uint64_t origin) { return std::string(BytesOf(Hash(user, origin))); }

uint64_t RetryKey(const JournalRecord& event) { return Hash(event.id, Hash(event.user)); }

bool IsJournal(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  const Descriptor descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, kFileMark.size()> mark = {};
  return descriptor.is_open() && read(descriptor.get(), mark.data(), mark.size()) > 0 && mark == kFileMark;
}

JournalReader::JournalReader(fs::path file) : path_(std::move(file)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status = {};
  if (!file_.is_open() || fstat(file_.get(), &status) != 0) {
    throw IoError("cannot read {}: {}", path_.string(), SystemMessage());
  }
  size_ = status.st_size;
  const std::string start = BytesAt(0, sizeof(FileHeader));
  std::string_view bytes = start;
  const std::optional<FileHeader> header = Take<FileHeader>(bytes);
  if (!header || header->mark != kFileMark || header->checksum != ChecksumOf(*header)) {
    throw DataLoss("{} is not a journal, or its start is damaged", path_.string());
  }
  if (header->version > kVersion) {
    throw FailedPrecondition(
        "{} is a journal of version {}, and this Walnut reads up to version {}; use a newer Walnut", path_.string(),
        header->version, kVersion);
  }
  origin_ = header->origin;
}

// Fewer, if the file ends first.
std::string JournalReader::BytesAt(int64_t offset, int64_t count) const {
  std::string bytes(std::min(count, size_ - offset), '\0');
  int64_t filled = 0;
  while (filled < std::ssize(bytes)) {
    const ssize_t got = pread(file_.get(), bytes.data() + filled, bytes.size() - filled, offset + filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw IoError("cannot read {}: {}", path_.string(), SystemMessage());
    filled += std::max<ssize_t>(got, 0);
  }
  bytes.resize(filled);
  return bytes;
}

int64_t JournalReader::Read(FunctionRef<void(JournalRecord&)> visit) const {
  constexpr int64_t kWindowBytes = 1 << 20;
  int64_t offset = sizeof(FileHeader);
  std::string window;
  std::string_view ahead;  // The part of the window from `offset` on.
  JournalRecord record;
  while (offset < size_) {
    std::optional<std::string_view> records = RecordsOf(ahead, origin_);
    for (const int64_t count : {kWindowBytes, Journal::kMostBlockBytes}) {
      if (records) break;
      CheckCancelled();
      ahead = window = BytesAt(offset, count);
      records = RecordsOf(ahead, origin_);
    }
    if (!records) {
      RequireTornEnd(offset);
      break;
    }
    const int64_t size = sizeof(BlockHeader) + std::ssize(*records);
    while (!records->empty()) {
      if (!Decode(*records, record))
        throw DataLoss("{} has a bad record in the block at byte {}", path_.string(), offset);
      visit(record);
    }
    ahead.remove_prefix(size);
    offset += size;
  }
  return offset;
}

// A block is written only after the one before it has reached the disk, so a crash can spoil the last alone.
void JournalReader::RequireTornEnd(int64_t offset) const {
  const std::string rest = BytesAt(offset, Journal::kMostBlockBytes);
  const std::string_view mark = BytesOf(kBlockMark);
  bool has_more = size_ - offset > Journal::kMostBlockBytes;
  for (size_t at = rest.find(mark, 1); at != std::string::npos && !has_more; at = rest.find(mark, at + 1)) {
    has_more = RecordsOf(std::string_view(rest).substr(at), origin_).has_value();
  }
  if (!has_more) return;
  throw DataLoss("{0} is damaged at byte {1}. Restore it from a backup, or give up what follows with `truncate -s {1}`",
                 path_.string(), offset);
}

Journal::Journal(const fs::path& folder) : path_(folder / kFileName), lock_(TakeFolder(folder)) {
  if (std::error_code ignored; !fs::exists(path_, ignored)) {
    std::random_device random;
    AtomicFile file(path_);
    WriteHeader(std::uniform_int_distribution<uint64_t>(1)(random), file);
    file.Commit();
    fsync(Descriptor(openat(lock_.get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());  // For a new folder.
  }
  origin_ = JournalReader(path_).origin();
}

int64_t Journal::Replay(FunctionRef<void(JournalRecord&)> visit) {
  const JournalReader reader(path_);
  end_ = reader.Read(visit);
  Open();
  return reader.size() - end_;
}

// The sync matters after a crash too: a block that was written and not synced is about to count as held.
void Journal::Open() {
  Descriptor file(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.is_open() || ftruncate(file.get(), end_) != 0 || fdatasync(file.get()) != 0) {
    throw IoError("cannot write {}: {}", path_.string(), SystemMessage());
  }
  file_ = std::move(file);
}

void Journal::Append(std::span<const JournalRecord> records) {
  if (!file_.is_open()) Open();
  std::string encoded;
  for (const JournalRecord& record : records) Encode(record, encoded);
  const std::string block = BlockOf(encoded, origin_);
  int64_t done = 0;
  while (done < std::ssize(block)) {
    const ssize_t written = pwrite(file_.get(), block.data() + done, block.size() - done, end_ + done);
    if (written < 0 && errno != EINTR) break;
    done += std::max<ssize_t>(written, 0);
  }
  if (done < std::ssize(block) || fdatasync(file_.get()) != 0) {
    const std::string reason = SystemMessage();
    if (ftruncate(file_.get(), end_) != 0) file_ = Descriptor();
    throw IoError("cannot write {}: {}", path_.string(), reason);
  }
  end_ += done;
}

void Journal::Rewrite(FunctionRef<bool(const JournalRecord&)> keep, std::span<const JournalRecord> added) {
  constexpr size_t kBlockBytes = 1 << 18;
  if (!file_.is_open()) Open();
  AtomicFile file(path_);
  WriteHeader(origin_, file);
  int64_t size = sizeof(FileHeader);
  std::string encoded;
  const auto end_block = [&] {
    const std::string block = BlockOf(encoded, origin_);
    file.Write(block);
    size += std::ssize(block);
    encoded.clear();
  };
  JournalReader(path_).Read([&](const JournalRecord& record) {
    if (keep(record)) Encode(record, encoded);
    if (encoded.size() >= kBlockBytes) end_block();
  });
  for (const JournalRecord& record : added) Encode(record, encoded);
  end_block();
  end_block();  // An empty one, so that damage to the one before cannot pass for a torn end.
  file.Commit();
  file_ = Descriptor();
  end_ = size;
}

}  // namespace walnut::io
