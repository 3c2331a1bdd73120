#include "tables/value_store.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <type_traits>

#include "core/prefetch.h"

namespace walnut::tables {
namespace {

static_assert(sizeof(std::string) > sizeof(Word), "strings must be kept in rows");

// How many values ahead of its copy a row is prefetched.
constexpr size_t kLookahead = 16;

// Asks for the first cache lines of a row. The processor's own prefetcher follows a longer one.
void PrefetchRow(const void* row, size_t bytes) {
  for (size_t at = 0; at < std::min<size_t>(bytes, 4 * kAlignment); at += kAlignment) {
    Prefetch(static_cast<const char*>(row) + at);
  }
}

// Passes the common widths on as constants, so that a memcpy of one value becomes one move.
template <typename Body>
void WithWidth(size_t width, Body body) {
  if (width == 8) return body(std::integral_constant<size_t, 8>());
  if (width == 4) return body(std::integral_constant<size_t, 4>());
  if (width > 0) body(width);
}

Word WordOf(const char* value, size_t width) {
  Word word = 0;
  std::memcpy(&word, value, width);
  return word;
}

// Writes `width` bytes of each word that was found, and of `default_at(i)` for the others. It does not branch, so the
// compiler vectorises it.
template <typename Width, typename DefaultAt>
void SelectWords(std::span<const Word> words, std::span<const bool> found, Width width, DefaultAt default_at,
                 char* __restrict out) {
  const auto* flags = reinterpret_cast<const uint8_t*>(found.data());  // GCC has no vectors of bool.
  for (size_t i = 0; i < words.size(); ++i) {
    const Word keep = -static_cast<Word>(flags[i]);
    const Word word = (words[i] & keep) | (default_at(i) & ~keep);
    std::memcpy(out + i * width, &word, width);
  }
}

// Strides are in elements, and that of `defaults` is 0 if all rows share one.
template <typename T>
void GatherRows(std::span<const Word> words, std::span<const bool> found, const T* rows, size_t stride,
                const T* defaults, size_t default_stride, T* out) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (i + kLookahead < words.size() && found[i + kLookahead]) {
      PrefetchRow(rows + words[i + kLookahead] * stride, stride * sizeof(T));
    }
    std::copy_n(found[i] ? rows + words[i] * stride : defaults + i * default_stride, stride, out + i * stride);
  }
}

const char* Bytes(const Tensor& tensor) { return static_cast<const char*>(tensor.data()); }
char* Bytes(Tensor& tensor) { return static_cast<char*>(tensor.data()); }

}  // namespace

ValueStore::ValueStore(DType dtype, const Shape& shape)
    : length_(shape.ElementCount()),
      width_(length_ * SizeOf(dtype)),
      has_float_vectors_(dtype == DType::kFloat32 && shape.rank() == 1),
      rows_(dtype, {0, length_}) {}

Tensor ValueStore::Prepare(const Tensor& values) {
  if (FitsInWord()) return values;
  const int64_t capacity = rows_.shape()[0];
  if (const int64_t needed = used_rows_ - std::ssize(free_rows_) + values.size() / length_; needed > capacity) {
    Tensor rows = Tensor::Uninitialized(rows_.dtype(), {std::max(needed, 2 * capacity), length_});
    free_rows_.reserve(rows.shape()[0]);
    MoveRows(rows_, 0, rows, 0, used_rows_);
    rows_ = std::move(rows);
  }
  return IsPlain(values.dtype()) ? values : values.Clone();
}

void ValueStore::Pack(Tensor& prepared, int64_t begin, std::span<Word> words) noexcept {
  if (FitsInWord()) {
    if (width_ == 0) std::ranges::fill(words, 0);
    const char* values = Bytes(prepared);
    WithWidth(width_, [&](auto width) {
      for (size_t i = 0; i < words.size(); ++i) words[i] = WordOf(values + (begin + i) * width, width);
    });
    return;
  }
  for (Word& word : words) {
    if (free_rows_.empty()) free_rows_.push_back(used_rows_++);
    word = free_rows_.back();
    free_rows_.pop_back();
    MoveRows(prepared, begin++, rows_, word, 1);
  }
}

void ValueStore::Release(Word word) noexcept {
  if (FitsInWord()) return;
  free_rows_.push_back(word);
  if (IsPlain(rows_.dtype())) return;
  for (std::string& text : rows_.Flat<std::string>().subspan(word * length_, length_)) std::string().swap(text);
}

void ValueStore::Unpack(std::span<const Word> words, std::span<const bool> found, const Tensor& defaults, int64_t begin,
                        Tensor& values) const {
  const bool per_key = defaults.size() != length_;
  if (!IsPlain(rows_.dtype())) {
    const size_t default_stride = per_key ? length_ : 0;
    GatherRows(words, found, rows_.Flat<std::string>().data(), length_,
               defaults.Flat<std::string>().data() + begin * default_stride, default_stride,
               values.Flat<std::string>().data() + begin * length_);
    return;
  }
  const size_t default_stride = per_key ? width_ : 0;
  const char* fallback = Bytes(defaults) + begin * default_stride;
  char* out = Bytes(values) + begin * width_;
  if (!FitsInWord()) return GatherRows(words, found, Bytes(rows_), width_, fallback, default_stride, out);
  WithWidth(width_, [=](auto width) {
    if (per_key)
      return SelectWords(words, found, width, [=](size_t i) { return WordOf(fallback + i * width, width); }, out);
    SelectWords(words, found, width, [shared = WordOf(fallback, width)](size_t) { return shared; }, out);
  });
}

void ValueStore::MoveRows(Tensor& from, int64_t from_row, Tensor& to, int64_t to_row, int64_t count) const noexcept {
  if (IsPlain(from.dtype())) {
    std::copy_n(Bytes(from) + from_row * width_, count * width_, Bytes(to) + to_row * width_);
  } else {
    std::ranges::move(from.Flat<std::string>().subspan(from_row * length_, count * length_),
                      to.Flat<std::string>().data() + to_row * length_);
  }
}

}  // namespace walnut::tables
