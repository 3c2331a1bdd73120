#include "models/model_part.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/errors.h"
#include "core/number_text.h"
#include "kernels/finite.h"

namespace walnut::models {

void PartWriter::AddMatrix(std::string_view name, const Factors& matrix) {
  file_.Add(FullName(name), matrix.elements(), {matrix.view().rows(), matrix.width()});
}

void PartWriter::AddIds(std::string_view name, const data::Ids& ids) {
  const tables::StringIndex::Arrays arrays = ids.index().arrays();
  file_.Add(FullName(name) + ".bytes", arrays.bytes);
  file_.Add(FullName(name) + ".offsets", arrays.offsets);
  file_.Add(FullName(name) + ".slots", arrays.slots);
}

void PartWriter::SetNumber(std::string_view key, double value) { file_.Set(FullName(key), fmt::format("{}", value)); }

Factors PartReader::FiniteMatrix(std::string_view name, int64_t rows, int64_t width) const {
  SharedArray<float> elements = Array<float>(name);
  Require(std::ssize(elements) == rows * width && kernels::AllFinite(elements.span()), name);
  return {std::move(elements), width};
}

SharedArray<int32_t> PartReader::Rows(std::string_view name, int32_t count) const {
  SharedArray<int32_t> rows = Array<int32_t>(name);
  Require(std::ranges::all_of(rows, [count](int32_t row) { return 0 <= row && row < count; }), name);
  return rows;
}

data::Ids PartReader::Ids(std::string_view name, IdType type) const {
  const auto bytes = file_.Array<char>(FullName(name) + ".bytes");
  const auto offsets = file_.Array<uint32_t>(FullName(name) + ".offsets");
  const auto slots = file_.Array<uint32_t>(FullName(name) + ".slots");
  try {
    return data::Ids(tables::StringIndex::FromArrays(bytes, offsets, slots), type);
  } catch (const Error& error) {
    throw file_.Damaged(fmt::format("in {}, {}", Quoted(FullName(name)), error.what()));
  }
}

double PartReader::FiniteNumber(std::string_view key, double absent) const {
  const auto found = file_.metadata().find(FullName(key));
  if (found == file_.metadata().end()) return absent;
  const std::optional<double> number = NumberIn<double>(found->second);
  Require(number && std::isfinite(*number), key);
  return *number;
}

int64_t PartReader::WholeNumber(std::string_view key, int64_t most) const {
  const double number = FiniteNumber(key, -1);
  Require(0 <= number && number <= static_cast<double>(most) && number == std::floor(number), key);
  return static_cast<int64_t>(number);
}

void PartReader::Require(bool is_sound, std::string_view name) const {
  if (!is_sound) throw file_.Damaged(fmt::format("{} does not fit the rest", Quoted(FullName(name))));
}

bool AreOffsets(std::span<const int64_t> offsets, int64_t groups, int64_t members) {
  return std::ssize(offsets) == groups + 1 && offsets.front() == 0 && offsets.back() == members &&
         std::ranges::is_sorted(offsets);
}

}  // namespace walnut::models
