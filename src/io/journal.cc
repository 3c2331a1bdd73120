#include "io/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <random>

#include "core/errors.h"
#include "core/hash.h"
#include "core/progress.h"
#include "io/atomic_file.h"
#include "io/file_bytes.h"
#include "io/journal_format.h"

namespace walnut::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileName = "journal";

// The dot hides these files from whoever reads the folder as a log.
constexpr std::string_view kTornEndPrefix = ".torn-";

Error CannotWriteJournal(const fs::path& path, std::string_view reason = SystemMessage()) {
  return IoError("cannot write {}: {}", path.string(), reason);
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
      if (!DecodeRecord(*records, record))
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
  for (const JournalRecord& record : records) EncodeRecord(record, encoded);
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
    EncodeRecord(record, encoded);
    needed = std::max(needed, VersionFor({&record, 1}));
    if (encoded.size() >= kBlockBytes) end_block();
  });
  for (const JournalRecord& record : added) EncodeRecord(record, encoded);
  end_block();
  end_block();  // An empty one, so that damage to the one before cannot pass for a torn end.
  RequireInPlace();
  file_ = file.CommitOrDiscard();
  end_ = size_ = size;
  version_ = version;
  if (needed < version) WriteVersion(needed);  // If this fails, the file is still right.
}

}  // namespace walnut::io
