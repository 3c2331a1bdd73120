#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>
#include <iterator>
#include <utility>

#include "core/arithmetic.h"
#include "core/errors.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "io/atomic_file.h"
#include "io/safetensors_header.h"

namespace walnut::io {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are used in place");

constexpr std::string_view kChecksums = "__checksums";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kMaxHeaderBytes = size_t{16} << 20;
constexpr size_t kBlockBytes = size_t{1} << 20;

bool IsReserved(std::string_view name) { return name.starts_with("__"); }

// What one checksum covers. The header and each tensor start a new block, so a block never has to be gathered.
using Blocks = std::vector<std::string_view>;

void AppendBlocks(std::string_view bytes, Blocks& blocks) {
  for (size_t at = 0; at < bytes.size(); at += kBlockBytes) blocks.push_back(bytes.substr(at, kBlockBytes));
}

// `first` is the number of the first of these blocks. The header is block 0, whatever its size.
std::vector<uint64_t> ChecksumsOf(const Blocks& blocks, size_t first, void (*checked)(std::string_view) = nullptr) {
  std::vector<uint64_t> sums(blocks.size());
  ParallelFor(std::ssize(blocks), 8, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      sums[block] = Hash(blocks[block], /*seed=*/first + block);
      if (checked != nullptr) checked(blocks[block]);
    }
    CheckCancelled();
  });
  return sums;
}

// Adds the entry on the next boundary. The format forbids gaps, so the padding is a tensor too. Returns that padding.
std::string_view Place(const std::string& name, const StoredTensor& tensor, std::vector<HeaderEntry>& entries) {
  static constexpr std::array<char, kAlignment> kZeros = {};
  const int64_t position = entries.empty() ? 0 : entries.back().end;
  const int64_t begin = RoundUp(position, kAlignment);
  if (begin > position) {
    entries.push_back({fmt::format("__padding_{}", entries.size()), "U8", {begin - position}, position, begin});
  }
  const int64_t bytes = *BytesOfShape(tensor.type, tensor.shape);
  entries.push_back({name, tensor.type, tensor.shape, begin, begin + bytes});
  return {kZeros.data(), static_cast<size_t>(begin - position)};
}

// The JSON after its length, and padded with spaces so that the tensors start on a boundary.
std::string Framed(std::string json) {
  json.resize(RoundUp(kLengthBytes + json.size(), kAlignment) - kLengthBytes, ' ');
  if (json.size() > kMaxHeaderBytes) {
    throw ResourceExhausted("the names and settings to store take more than {}", FormatBytes(kMaxHeaderBytes));
  }
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(uint64_t{json.size()});
  return json.insert(0, length.data(), length.size());
}

// Gives `take` the stream's bytes in whole blocks, but for the last.
void Reblock(const SafetensorsWriter::Stream& stream, FunctionRef<void(std::string_view)> take) {
  std::string begun;
  stream([&](std::string_view bytes) {
    const size_t completing = begun.empty() ? 0 : std::min(bytes.size(), kBlockBytes - begun.size());
    begun += bytes.substr(0, completing);
    bytes.remove_prefix(completing);
    if (begun.size() == kBlockBytes) take(std::exchange(begun, {}));
    const size_t whole = bytes.size() / kBlockBytes * kBlockBytes;
    take(bytes.substr(0, whole));
    begun += bytes.substr(whole);
  });
  take(begun);
}

}  // namespace

SafetensorsWriter::SafetensorsWriter(FileFormat format)
    : metadata_{{"format", std::string(format.name)}, {"version", std::to_string(format.version)}} {}

void SafetensorsWriter::Add(const std::string& name, StoredTensor tensor) {
  if (BytesOfShape(tensor.type, tensor.shape) != std::ssize(tensor.bytes)) {
    throw InvalidArgument("the {} bytes of tensor {} do not fit its type and shape", tensor.bytes.size(), Quoted(name));
  }
  if (IsReserved(name) || !tensors_.emplace(name, std::move(tensor)).second) {
    throw InvalidArgument("the tensor name {} is taken", Quoted(name));
  }
}

void SafetensorsWriter::Replace(const std::string& name, int64_t rows, Stream stream) {
  tensors_.at(name).shape.front() = rows;
  streams_[name] = std::move(stream);
}

// Returns the checksums.
std::string SafetensorsWriter::Write(FunctionRef<void(std::string_view)> write) const {
  SafetensorsHeader header = {.metadata = metadata_};
  std::map<std::string_view, std::string_view> paddings;  // Before each tensor.
  for (const auto& [name, tensor] : tensors_) paddings[name] = Place(name, tensor, header.entries);
  paddings[kChecksums] = Place(std::string(kChecksums), {.type = "U64", .shape = {0}}, header.entries);
  int64_t block_count = 1;
  for (const HeaderEntry& entry : header.entries) block_count += CeilDiv(entry.end - entry.begin, kBlockBytes);
  header.entries.back().shape = {block_count};
  header.entries.back().end += block_count * static_cast<int64_t>(sizeof(uint64_t));

  Stage stage("saving", block_count);
  std::vector<uint64_t> sums;
  const auto write_blocks = [&](const Blocks& blocks) {
    std::ranges::copy(ChecksumsOf(blocks, sums.size()), std::back_inserter(sums));
    for (const std::string_view block : blocks) {
      write(block);
      stage.Advance();
    }
  };
  const auto write_bytes = [&](std::string_view bytes) {
    Blocks blocks;
    AppendBlocks(bytes, blocks);
    write_blocks(blocks);
  };
  write_blocks({Framed(ToJson(header))});
  for (const auto& [name, tensor] : tensors_) {
    write_bytes(paddings[name]);
    streams_.contains(name) ? Reblock(streams_.at(name), write_bytes) : write_bytes(tensor.bytes);
  }
  write_bytes(paddings[kChecksums]);
  std::string checksums(reinterpret_cast<const char*>(sums.data()), sums.size() * sizeof(uint64_t));
  write(checksums);
  return checksums;
}

std::string SafetensorsWriter::Save(const std::filesystem::path& path) const {
  AtomicFile file(path);
  std::string checksums = Write([&](std::string_view bytes) { file.Write(bytes); });
  file.Commit();
  return checksums;
}

std::string SafetensorsWriter::ToBytes() const {
  size_t estimate = kBlockBytes;
  for (const auto& [name, tensor] : tensors_) estimate += tensor.bytes.size();
  std::string file;
  file.reserve(estimate);
  Write([&](std::string_view bytes) { file += bytes; });
  return file;
}

SafetensorsReader::SafetensorsReader(SharedArray<char> bytes, FileFormat format, std::string source,
                                     void (*checked)(std::string_view))
    : file_(std::make_shared<const SharedArray<char>>(std::move(bytes))),
      format_(format),
      source_(std::move(source)),
      checked_(checked) {
  const std::string_view file(file_->data(), file_->size());
  const std::string_view framed = HeaderOf(file);
  const std::string_view data = file.substr(framed.size());
  std::optional<SafetensorsHeader> header = ParseHeader(framed.substr(kLengthBytes));
  if (!header) throw Damaged("its header is malformed");
  metadata_ = std::move(header->metadata);
  CheckVersion();

  if (header->entries.empty() || header->entries.back().name != kChecksums) throw Damaged("it has no checksums");
  if (const uint64_t size = header->entries.back().end; size != data.size()) {
    throw Damaged(fmt::format("it is {}, with {} bytes of {}", size > data.size() ? "cut short" : "too long",
                              file.size(), framed.size() + size));
  }
  Blocks blocks = {framed};
  for (HeaderEntry& entry : header->entries) {
    const std::string_view contents = data.substr(entry.begin, entry.end - entry.begin);
    if (entry.name == kChecksums) {
      CheckSums(blocks, contents);
      checksums_ = contents;
      break;
    }
    AppendBlocks(contents, blocks);
    if (IsReserved(entry.name)) continue;
    if ((framed.size() + entry.begin) % kAlignment != 0) throw Damaged("a tensor is misaligned");
    tensors_[entry.name] = {std::move(entry.type), std::move(entry.shape), contents};
  }
}

std::string_view SafetensorsReader::HeaderOf(std::string_view file) const {
  if (file.empty()) throw DataLoss("{} is empty, so it is not a {}", source_, format_.name);
  if (file.size() < kLengthBytes || !file.substr(kLengthBytes).starts_with(HeaderStart(format_.name))) {
    throw DataLoss("{} is not a {}, or its start is damaged", source_, format_.name);
  }
  uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  if (length > kMaxHeaderBytes) throw Damaged("its header is malformed");
  if (length > file.size() - kLengthBytes) throw Damaged("it is cut short within its header");
  return file.substr(0, kLengthBytes + length);
}

void SafetensorsReader::CheckVersion() const {
  const std::string& text = Get("version");
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version < 1) throw Damaged("it has no version");
  if (version > format_.version) {
    throw FailedPrecondition("{} is a {} of version {}, and this Walnut reads up to version {}; use a newer Walnut",
                             source_, format_.name, version, format_.version);
  }
}

void SafetensorsReader::CheckSums(const std::vector<std::string_view>& blocks, std::string_view stored) const {
  if (stored.size() != blocks.size() * sizeof(uint64_t)) throw Damaged("its checksums do not fit its size");
  const Stage stage("loading", 0);
  const std::vector<uint64_t> sums = ChecksumsOf(blocks, 0, checked_);
  for (size_t block = 0; block < blocks.size(); ++block) {
    if (std::memcmp(&sums[block], &stored[block * sizeof(uint64_t)], sizeof(uint64_t)) == 0) continue;
    const size_t begin = blocks[block].data() - file_->data();
    throw Damaged(fmt::format("bytes {} to {} fail their checksum", begin, begin + blocks[block].size() - 1));
  }
}

const std::string& SafetensorsReader::Get(std::string_view key) const {
  const auto found = metadata_.find(key);
  if (found == metadata_.end()) throw Damaged(fmt::format("it lacks the key {}", Quoted(key)));
  return found->second;
}

const StoredTensor& SafetensorsReader::Find(std::string_view name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) throw Damaged(fmt::format("it lacks the tensor {}", Quoted(name)));
  return found->second;
}

std::string_view SafetensorsReader::BytesOf(std::string_view name, std::string_view type) const {
  const StoredTensor& tensor = Find(name);
  if (tensor.type != type) throw Damaged(fmt::format("tensor {} is {}, not {}", Quoted(name), tensor.type, type));
  return tensor.bytes;
}

Error SafetensorsReader::Damaged(std::string_view fault) const {
  return DataLoss("{} is damaged: {}; copy it again, or make it anew", source_, fault);
}

bool HasFormat(const std::filesystem::path& path, FileFormat format) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  const std::string expected = HeaderStart(format.name);
  std::string start(kLengthBytes + expected.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.ends_with(expected);
}

bool HasChecksums(const std::filesystem::path& path, std::string_view checksums) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string end(checksums.size(), '\0');
  std::ifstream(path, std::ios::binary).seekg(-std::ssize(end), std::ios::end).read(end.data(), std::ssize(end));
  return end == checksums;
}

}  // namespace walnut::io
