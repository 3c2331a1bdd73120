#include "io/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "core/errors.h"
#include "core/hash.h"
#include "core/progress.h"
#include "io/atomic_file.h"
#include "io/file_bytes.h"

namespace walnut::io {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kFirstVersion = 1;
constexpr uint32_t kVersion = 2;
constexpr std::string_view kFileName = "journal";
constexpr std::string_view kTornEndPrefix =
    ".torn-";  // The dot hides these files from whoever reads the folder as a log.
constexpr std::array<char, 12> kFileMark = {'\x89', 'w', 'a', 'l', 'n', 'u', 't', '-', 'j', 'n', 'l', '\n'};
constexpr std::array<char, 4> kBlockMark = {'\x89', 'b', 'l', 'k'};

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

Error CannotWriteJournal(const fs::path& path, std::string_view reason = SystemMessage()) {
  return IoError("cannot write {}: {}", path.string(), reason);
}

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

void Encode(const JournalRecord& record, std::string& out) {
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

bool Decode(std::string_view& bytes, JournalRecord& record) {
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

// The records of the block that starts here, if it is whole.
std::optional<std::string_view> RecordsOf(std::string_view bytes, uint64_t origin) {
  const std::optional<BlockHeader> header = Take<BlockHeader>(bytes);
  if (!header || header->mark != kBlockMark || header->size > bytes.size()) return std::nullopt;
  bytes = bytes.substr(0, header->size);
  return Hash(bytes, origin) == header->checksum ? std::optional(bytes) : std::nullopt;
}

// Whether the bytes from a bad block to the end of the file can be a single write that a crash cut short. A block is
// written only after the one before it has reached the disk, so any sign of a second block means damage.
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
  for (std::string_view next = rest; has_size && !next.starts_with(mark) && Decode(next, record);) rest = next;
  for (size_t at = rest.find(mark); at != std::string_view::npos; at = rest.find(mark, at + 1)) {
    std::string_view bytes = rest.substr(at);
    const std::optional<BlockHeader> later = Take<BlockHeader>(bytes);
    if (later && later->size <= Journal::kMostBlockBytes) return false;
  }
  return true;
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
  version_ = header->version;
}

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

void JournalReader::RequireTornEnd(int64_t offset) const {
  const int64_t rest = size_ - offset;
  if (rest <= Journal::kMostBlockBytes && CanBeOneTornWrite(BytesAt(offset, rest))) return;
  throw DataLoss(
      "{0} is damaged at byte {1} of {2}. Restore it from a backup. Or copy it to another folder, and then give up "
      "the changes from that byte on by running `truncate -s {1}` on it",
      path_.string(), offset, size_);
}

Journal::Journal(const fs::path& folder) : path_(folder / kFileName), lock_(TakeFolder(folder)) {
  if (std::error_code ignored; !fs::exists(path_, ignored)) {
    std::random_device random;
    AtomicFile file(path_);
    file.Write(HeaderOf(kFirstVersion, std::uniform_int_distribution<uint64_t>(1)(random)));
    file.CommitOrDiscard();
    fsync(Descriptor(openat(lock_.get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());  // For a new folder.
  }
  origin_ = JournalReader(path_).origin();
}

// The sync matters after a crash: a block that was written and not synced is about to count as held.
int64_t Journal::Replay(FunctionRef<void(JournalRecord&)> visit) {
  file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CLOEXEC));
  if (!file_.is_open()) throw CannotWriteJournal(path_);
  const JournalReader reader(path_);
  version_ = reader.version();
  end_ = reader.Read(visit);
  torn_end_ = reader.BytesAt(end_, reader.size() - end_);
  size_ = reader.size();
  if (fdatasync(file_.get()) != 0) throw CannotWriteJournal(path_);
  return std::ssize(torn_end_);
}

// The name depends on the bytes, so a second crash at the same offset does not overwrite the first one's.
fs::path Journal::SetTornEndAside() {
  if (torn_end_.empty()) return {};
  fs::path copy = path_.parent_path() / fmt::format("{}{}-{:016x}", kTornEndPrefix, end_, Hash(torn_end_));
  AtomicFile file(copy);
  file.CopyPermissionsOf(path_);
  file.Write(torn_end_);
  file.CommitOrDiscard();
  torn_end_ = std::string();
  CutToEnd();
  return copy;
}

void Journal::RemoveTornEndsWith(std::string_view text) {
  for (const fs::directory_entry& entry : fs::directory_iterator(path_.parent_path())) {
    if (!entry.path().filename().native().starts_with(kTornEndPrefix)) continue;
    const SharedArray<char> bytes = CopyOfFile(entry.path());
    if (std::string_view(bytes.data(), bytes.size()).find(text) != std::string_view::npos) fs::remove(entry.path());
  }
}

// The size and the origin give away a file that was overwritten in place, as by cp.
void Journal::RequireInPlace() const {
  if (!file_.IsAt(path_)) {
    throw IoError(
        "{} has been removed or replaced. Until this server stops, its own journal can be copied from "
        "/proc/{}/fd/{}. Put the right one in place, and restart the server",
        path_.string(), getpid(), file_.get());
  }
  FileHeader header;
  if (lseek(file_.get(), 0, SEEK_END) != size_ || pread(file_.get(), &header, sizeof(header), 0) < 0 ||
      header.origin != origin_) {
    throw IoError("another program has written to {}; restart the server to use what it holds now", path_.string());
  }
}

// Removes what an unfinished or failed write has left.
void Journal::CutToEnd() {
  RequireInPlace();
  if (size_ == end_) return;
  if (ftruncate(file_.get(), end_) != 0) throw CannotWriteJournal(path_);
  size_ = end_;
  if (fdatasync(file_.get()) != 0) throw CannotWriteJournal(path_);
}

// Returns whether it has reached the disk. The header lies within one sector, so a crash leaves the old one or the new.
bool Journal::WriteVersion(uint32_t version) {
  const std::string header = HeaderOf(version, origin_);
  const bool is_written =
      pwrite(file_.get(), header.data(), header.size(), 0) == std::ssize(header) && fdatasync(file_.get()) == 0;
  version_ = is_written ? version : std::min(version_, version);  // In doubt, the next Append writes it again.
  return is_written;
}

void Journal::Append(std::span<const JournalRecord> records) {
  SetTornEndAside();
  CutToEnd();
  if (const uint32_t needed = VersionFor(records); needed > version_ && !WriteVersion(needed)) {
    throw CannotWriteJournal(path_);
  }
  std::string encoded;
  for (const JournalRecord& record : records) Encode(record, encoded);
  const std::string block = BlockOf(encoded, origin_);
  int64_t done = 0;
  while (done < std::ssize(block)) {
    const ssize_t written = pwrite(file_.get(), block.data() + done, block.size() - done, end_ + done);
    if (written < 0 && errno != EINTR) break;
    done += std::max<ssize_t>(written, 0);
  }
  size_ = end_ + done;
  if (done < std::ssize(block) || fdatasync(file_.get()) != 0) {
    const std::string reason = SystemMessage();
    if (ftruncate(file_.get(), end_) == 0) size_ = end_;
    throw CannotWriteJournal(path_, reason);
  }
  RequireInPlace();  // The file may have been replaced during the sync.
  end_ = size_;
}

void Journal::Rewrite(FunctionRef<bool(JournalRecord&)> keep, std::span<const JournalRecord> added) {
  constexpr size_t kBlockBytes = 1 << 18;
  SetTornEndAside();
  CutToEnd();
  AtomicFile file(path_);
  uint32_t needed = VersionFor(added);
  const uint32_t version = std::max(version_, needed);
  file.Write(HeaderOf(version, origin_));
  int64_t size = sizeof(FileHeader);
  std::string encoded;
  const auto end_block = [&] {
    const std::string block = BlockOf(encoded, origin_);
    file.Write(block);
    size += std::ssize(block);
    encoded.clear();
  };
  JournalReader(path_).Read([&](JournalRecord& record) {
    if (!keep(record)) return;
    Encode(record, encoded);
    needed = std::max(needed, VersionFor({&record, 1}));
    if (encoded.size() >= kBlockBytes) end_block();
  });
  for (const JournalRecord& record : added) Encode(record, encoded);
  end_block();
  end_block();  // An empty one, so that damage to the one before cannot pass for a torn end.
  RequireInPlace();
  file_ = file.CommitOrDiscard();
  end_ = size_ = size;
  version_ = version;
  if (needed < version) WriteVersion(needed);  // If this fails, the file is still right.
}

}  // namespace walnut::io
