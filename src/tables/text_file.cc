#include "tables/text_file.h"

#include <algorithm>
#include <charconv>
#include <clocale>
#include <concepts>
#include <cstdlib>
#include <deque>
#include <optional>
#include <string>

#include "core/buffer.h"
#include "core/errors.h"
#include "core/format.h"
#include "core/progress.h"
#include "core/trim_and_wrap.h"
#include "tables/line_reader.h"

namespace walnut::tables {
namespace {

constexpr int64_t kWholeLine = TextFileOptions::kWholeLine;
constexpr int64_t kLineNumber = TextFileOptions::kLineNumber;
constexpr size_t kMaxLineBytes = size_t{64} << 20;  // So that a wrong file is refused before it fills the memory.
constexpr int64_t kLinesPerReport = 1 << 16;
constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

template <std::integral T>
std::optional<T> Parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// By the C library, since its syntax is the rule: no other parser takes both its hexadecimal form and its overflow.
template <std::floating_point T>
std::optional<T> Parse(std::string_view text) {
  static const locale_t kPlainLocale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  const T number = std::is_same_v<T, float> ? strtof_l(terminated.c_str(), &end, kPlainLocale)
                                            : strtod_l(terminated.c_str(), &end, kPlainLocale);
  return !text.empty() && end == terminated.c_str() + text.size() ? std::optional(number) : std::nullopt;
}

// Gathers the keys, or the values. Its errors leave the file and the line to the caller.
class Column {
 public:
  Column(std::string_view role, int64_t index, DType dtype, const TextFileOptions& options)
      : role_(role), index_(index), dtype_(dtype), delimiter_(options.delimiter), offset_(options.offset) {
    if (index < kWholeLine) throw InvalidArgument("expected {}_index to be at least -2, got {}", role, index);
    if (index == kWholeLine && (IsFloat(dtype) || dtype == DType::kBool)) {
      throw InvalidArgument("{}_index -2, the whole line, gives string, int32 or int64, not {}", role, dtype);
    }
    if (index == kLineNumber && dtype != DType::kInt64) {
      throw InvalidArgument("{}_index -1, the line number, gives int64, not {}", role, dtype);
    }
    if (dtype == DType::kBool) throw InvalidArgument("a text file cannot give bool {}s", role);
  }

  void Add(std::string_view line) {
    if (index_ == kLineNumber) {
      AddLineNumber();
    } else {
      AddText(index_ == kWholeLine ? line : Field(line));
    }
    ++count_;
  }

  Tensor Finish() && {
    Tensor tensor = Tensor::Uninitialized(dtype_, {count_});
    if (dtype_ == DType::kString) {
      std::ranges::move(strings_, tensor.Flat<std::string>().begin());
    } else {
      std::ranges::copy(numbers_, static_cast<char*>(tensor.data()));
    }
    return tensor;
  }

 private:
  std::string_view Field(std::string_view line) const {
    std::string_view rest = line;
    for (int64_t field = 0; field < index_; ++field) {
      const size_t end = rest.find(delimiter_);
      if (end == std::string_view::npos) {
        throw InvalidArgument("{}_index is {}, but the delimiter {} splits {} into only {} field{}", role_, index_,
                              Quoted({&delimiter_, 1}), Quoted(line), field + 1, field == 0 ? "" : "s");
      }
      rest.remove_prefix(end + 1);
    }
    return rest.substr(0, rest.find(delimiter_));
  }

  void AddLineNumber() {
    int64_t number = 0;
    if (__builtin_add_overflow(count_, offset_, &number)) {
      throw InvalidArgument("with the offset {}, the line's number does not fit int64", offset_);
    }
    AddNumber(number);
  }

  void AddText(std::string_view text) {
    if (dtype_ == DType::kInt32) return AddParsed<int32_t>(text);
    if (dtype_ == DType::kInt64) return AddParsed<int64_t>(text);
    if (dtype_ == DType::kFloat32) return AddParsed<float>(text);
    if (dtype_ == DType::kFloat64) return AddParsed<double>(text);
    strings_.emplace_back(text);
  }

  template <typename T>
  void AddParsed(std::string_view text) {
    const std::optional<T> number = Parse<T>(Trimmed(text, kWhiteSpace));
    if (!number) {
      throw InvalidArgument("expected a {} that fits {}, written like {}, got {}", role_, dtype_,
                            IsFloat(dtype_) ? "-1250.25" : "-1250", Quoted(text));
    }
    AddNumber(*number);
  }

  template <typename T>
  void AddNumber(T number) {
    const auto* bytes = reinterpret_cast<const char*>(&number);
    numbers_.insert(numbers_.end(), bytes, bytes + sizeof(T));
  }

  std::string_view role_;
  int64_t index_;
  DType dtype_;
  char delimiter_;
  int64_t offset_;
  int64_t count_ = 0;
  Buffer<char> numbers_;
  std::deque<std::string> strings_;
};

}  // namespace

TableContents ReadTextFile(const std::filesystem::path& file, const TextFileOptions& options, DType key_dtype,
                           DType value_dtype, bool first_line_only) {
  if (options.vocab_size < -1) {
    throw InvalidArgument("expected vocab_size to be at least -1, got {}", options.vocab_size);
  }
  Column keys("key", options.key_index, key_dtype, options);
  Column values("value", options.value_index, value_dtype, options);
  LineReader lines(file, kMaxLineBytes);
  if (options.vocab_size == 0) throw OutOfRange("vocab_size 0 reads nothing from {}; -1 reads all", lines.name());

  const int64_t wanted = first_line_only ? 1 : options.vocab_size;
  Stage stage("reading a vocabulary", std::max<int64_t>(wanted, 0));
  while (lines.count() != wanted) {
    const std::optional<std::string_view> line = lines.Next();
    if (!line) break;
    try {
      if (line->empty()) throw InvalidArgument("the line is empty; remove it");
      keys.Add(*line);
      values.Add(*line);
    } catch (const Error& error) {
      throw ErrorMaker(error.code())("{}, line {}: {}", lines.name(), lines.count(), error.what());
    }
    if (lines.count() % kLinesPerReport == 0) stage.Advance(kLinesPerReport);
  }
  if (options.vocab_size > 0 && lines.count() < wanted) {
    throw InvalidArgument("vocab_size is {}, but {} has only {} lines", options.vocab_size, lines.name(),
                          lines.count());
  }
  if (lines.count() == 0) throw OutOfRange("{} is empty; expected at least one line", lines.name());
  return {.keys = std::move(keys).Finish(), .values = std::move(values).Finish()};
}

}  // namespace walnut::tables
