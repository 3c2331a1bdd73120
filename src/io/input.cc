#include "io/input.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/progress.h"
#include "io/descriptor.h"

namespace walnut::io {
namespace {

class FileInput final : public Input {
 public:
  explicit FileInput(const std::filesystem::path& path)
      : Input(path == "-" ? "standard input" : path.string()),
        file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_.is_open()) throw CannotRead();
  }

  FileInput(const std::filesystem::path& path, int64_t begin, int64_t end) : FileInput(path) {
    if (lseek(file_.get(), begin, SEEK_SET) < 0) throw CannotRead();
    limit_ = end - begin;
  }

  int64_t position() const override { return position_; }

 private:
  size_t ReadSome(std::span<char> out) override {
    constexpr int kPatienceMs = 100;  // A silent pipe must not keep the user from cancelling.
    while (!ended_) {
      CheckCancelled();
      pollfd waiting = {.fd = file_.get(), .events = POLLIN};
      if (const int ready = poll(&waiting, 1, kPatienceMs); ready == 0 || (ready < 0 && errno == EINTR)) continue;
      const ssize_t count = read(file_.get(), out.data(), std::min<size_t>(out.size(), limit_ - position_));
      if (count < 0 && errno != EINTR && errno != EAGAIN) throw CannotRead();
      ended_ = count == 0;
      if (count > 0) {
        position_ += count;
        return count;
      }
    }
    return 0;
  }

  Error CannotRead(int error = errno) const {
    return (error == ENOENT ? NotFound : IoError)("cannot read {}: {}", name(), SystemMessage(error));
  }

  Descriptor file_;
  int64_t position_ = 0;
  int64_t limit_ = std::numeric_limits<int64_t>::max();
  bool ended_ = false;
};

}  // namespace

size_t Input::Read(std::span<char> out) {
  const size_t known = peeked_.copy(out.data(), out.size());
  Skip(known);
  return known + Fill(out.subspan(known));
}

std::string_view Input::Peek(size_t count) {
  if (const size_t known = peeked_.size(); known < count) {
    peeked_.resize(count);
    peeked_.resize(known + Fill(std::span(peeked_).subspan(known)));
  }
  return std::string_view(peeked_).substr(0, count);
}

size_t Input::Fill(std::span<char> out) {
  size_t filled = 0;
  while (filled < out.size()) {
    const size_t count = ReadSome(out.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::unique_ptr<Input> OpenInput(const std::filesystem::path& path) { return std::make_unique<FileInput>(path); }

std::unique_ptr<Input> OpenRange(const std::filesystem::path& path, int64_t begin, int64_t end) {
  return std::make_unique<FileInput>(path, begin, end);
}

}  // namespace walnut::io
