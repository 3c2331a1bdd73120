// The inputs that are made from another: decompression and change of encoding.
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/buffer.h"
#include "core/errors.h"
#include "io/input.h"

namespace walnut::io {
namespace {

class Decoder : public Input {
 public:
  explicit Decoder(std::unique_ptr<Input> source) : Input(source->name()), source_(std::move(source)) {}

  int64_t position() const override { return source_->position(); }

 protected:
  // Adds to `pending_`. Returns false at the end of the source.
  bool Refill() {
    const size_t kept = pending_.size();
    if (kept > 0) std::memmove(buffer_.data(), pending_.data(), kept);
    pending_ = std::span(buffer_).first(kept + source_->Read(std::span(buffer_).subspan(kept)));
    return pending_.size() > kept;
  }

  Error Damaged(std::string_view format, std::string_view cause) const {
    return DataLoss("{}: the {} data is {}. Copy or export the file again", name(), format, cause);
  }

  std::span<char> pending_;  // Read from the source, and not yet decoded.

 private:
  std::unique_ptr<Input> source_;
  Buffer<char> buffer_ = Buffer<char>(size_t{1} << 16);
};

class GzipDecoder final : public Decoder {
 public:
  explicit GzipDecoder(std::unique_ptr<Input> source) : Decoder(std::move(source)) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw ResourceExhausted("out of memory in zlib");
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

 private:
  size_t ReadSome(std::span<char> out) override {
    const auto room = static_cast<uInt>(std::min<size_t>(out.size(), 1 << 30));
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = room;
    while (stream_.avail_out == room) {
      if (pending_.empty() && !Refill() && !within_member_) return 0;
      if (!within_member_ && pending_.front() == 0) {  // Tapes and some servers pad an archive with zeros.
        pending_ = pending_.subspan(1);
        continue;
      }
      stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
      stream_.avail_in = pending_.size();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      pending_ = pending_.last(stream_.avail_in);
      if (status == Z_BUF_ERROR) throw Damaged("gzip", "cut short");
      if (status != Z_OK && status != Z_STREAM_END) throw Damaged("gzip", "damaged");
      within_member_ = status == Z_OK;
      if (!within_member_) inflateReset(&stream_);
    }
    return room - stream_.avail_out;
  }

  z_stream stream_ = {};
  bool within_member_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  explicit ZstdDecoder(std::unique_ptr<Input> source) : Decoder(std::move(source)), context_(ZSTD_createDCtx()) {
    if (context_ == nullptr) throw ResourceExhausted("out of memory in zstd");
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

 private:
  size_t ReadSome(std::span<char> out) override {
    ZSTD_outBuffer to = {.dst = out.data(), .size = out.size()};
    while (to.pos == 0) {
      const bool ended = pending_.empty() && !Refill();
      if (ended && !within_frame_) return 0;
      ZSTD_inBuffer from = {.src = pending_.data(), .size = pending_.size()};
      const size_t status = ZSTD_decompressStream(context_, &to, &from);
      pending_ = pending_.subspan(from.pos);
      if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
        throw ResourceExhausted("{} needs a zstd window of over 128 MiB. Pipe it in from `zstd -dc --long=31`", name());
      }
      if (ZSTD_isError(status) != 0) throw Damaged("zstd", "damaged");
      within_frame_ = status != 0;
      if (ended && within_frame_ && to.pos == 0) throw Damaged("zstd", "cut short");
    }
    return to.pos;
  }

  ZSTD_DCtx* context_;
  bool within_frame_ = false;
};

class TextDecoder final : public Decoder {
 public:
  TextDecoder(std::unique_ptr<Input> source, const std::string& encoding)
      : Decoder(std::move(source)), encoding_(encoding), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      throw InvalidArgument("--encoding {} is not known here. `iconv --list` shows the names", Quoted(encoding));
    }
  }
  ~TextDecoder() override { iconv_close(converter_); }

 private:
  size_t ReadSome(std::span<char> out) override {
    while (decoded_.empty()) {
      if (!Decode()) return 0;
    }
    const size_t count = decoded_.copy(out.data(), out.size());
    decoded_.remove_prefix(count);
    return count;
  }

  // Goes through a buffer, because a reader may leave room for only a part of a character.
  bool Decode() {
    const bool ended = !Refill();
    if (pending_.empty()) return false;
    char* from = pending_.data();
    char* to = text_.data();
    size_t unread = pending_.size();
    size_t room = text_.size();
    const int error = iconv(converter_, &from, &unread, &to, &room) == static_cast<size_t>(-1) ? errno : 0;
    pending_ = pending_.last(unread);
    decoded_ = {text_.data(), text_.size() - room};
    line_ += std::ranges::count(decoded_, '\n');
    if (error == EILSEQ || (error == EINVAL && ended)) {
      throw InvalidArgument("{}, line {}: the text is not {}, or is cut short. Name its encoding with --encoding",
                            name(), line_, encoding_);
    }
    return true;
  }

  std::string encoding_;
  iconv_t converter_;
  Buffer<char> text_ = Buffer<char>(size_t{1} << 18);
  std::string_view decoded_;
  int64_t line_ = 1;
};

}  // namespace

std::unique_ptr<Input> FromGzip(std::unique_ptr<Input> source) {
  return std::make_unique<GzipDecoder>(std::move(source));
}

std::unique_ptr<Input> FromZstd(std::unique_ptr<Input> source) {
  return std::make_unique<ZstdDecoder>(std::move(source));
}

std::unique_ptr<Input> FromEncoding(std::unique_ptr<Input> source, const std::string& encoding) {
  return std::make_unique<TextDecoder>(std::move(source), encoding);
}

}  // namespace walnut::io
