#include "models/features/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "core/arithmetic.h"
#include "data/read/text/text.h"

namespace walnut::models::features {
namespace {

constexpr int64_t kSampledCells = 4000;

// With fewer cells than this, all may differ without being ids.
constexpr int64_t kFewestIds = 20;

// The cells of one column that are not missing.
class Cells {
 public:
  Cells(const Attributes& table, int32_t column) : rows_(table.ids.size()) {
    std::vector<int32_t> texts;
    for (int32_t row = 0; row < rows_; ++row) {
      const int32_t text = table.TextAt(row, column);
      if (!data::IsMissing(data::Trim(table.texts.Key(text)))) texts.push_back(text);
    }
    filled_ = std::ssize(texts);
    for (int64_t i = 0; i < filled_; i += CeilDiv(filled_, kSampledCells)) {
      sample_.push_back(data::Trim(table.texts.Key(texts[i]).substr(0, kMostCellBytes)));
    }
    std::ranges::sort(texts);
    distinct_ = std::ranges::unique(texts).begin() - texts.begin();
  }

  const std::vector<std::string_view>& sample() const { return sample_; }
  bool is_empty() const { return filled_ == 0; }
  bool is_constant() const { return distinct_ == 1 && filled_ == rows_; }  // One value among gaps is a flag.
  bool all_differ() const { return filled_ >= kFewestIds && 100 * distinct_ >= 99 * filled_; }
  bool mostly_repeat() const { return 2 * distinct_ <= filled_; }

  // Returns the mean of `measure` over the sample, which for a test is the share of the cells that pass it.
  template <typename Measure>
  double Mean(const Measure& measure) const {
    double sum = 0;
    for (const std::string_view cell : sample_) sum += measure(cell);
    return sum / static_cast<double>(sample_.size());
  }

 private:
  int64_t rows_;
  int64_t filled_ = 0;
  int64_t distinct_ = 0;
  std::vector<std::string_view> sample_;
};

bool HasSpace(std::string_view cell) { return cell.find(' ') != std::string_view::npos; }

bool LooksLikeUrl(std::string_view cell) {
  constexpr auto kImages = std::to_array<std::string_view>({".jpg", ".jpeg", ".png", ".gif", ".webp"});
  const std::string_view first_word = cell.substr(0, cell.find(' '));
  return first_word.find("://") != std::string_view::npos || first_word.starts_with("www.") ||
         std::ranges::any_of(kImages, [&](std::string_view ending) { return first_word.ends_with(ending); });
}

bool LooksLikeCode(std::string_view cell) {
  const auto is_ascii = [](char byte) { return static_cast<signed char>(byte) > 0; };
  return !HasSpace(cell) && std::ranges::all_of(cell, is_ascii) && std::ranges::any_of(cell, data::IsDigit);
}

// Returns the column as numbers or dates, under whichever convention reads more of it, if that is nearly all.
std::optional<Column> AsNumbers(const Cells& cells) {
  for (const ColumnType type : {ColumnType::kNumber, ColumnType::kDate}) {
    Column best;
    std::vector<double> most;
    for (const bool is_second : {false, true}) {
      const Column column = {.type = type, .takes_second_reading = is_second};
      std::vector<double> numbers;
      for (const std::string_view cell : cells.sample()) {
        if (const std::optional<double> number = column.NumberIn(cell)) numbers.push_back(*number);
      }
      if (numbers.size() <= most.size()) continue;
      best = column;
      most = std::move(numbers);
    }
    if (10 * most.size() < 9 * cells.sample().size()) continue;
    std::ranges::sort(most);
    for (size_t edge = 0; edge < best.edges.size(); ++edge) best.edges[edge] = most[(edge + 1) * most.size() / kBins];
    return best;
  }
  return std::nullopt;
}

// A title may have a bar or a comma too. A list's values are short, and come again in other cells.
bool LooksLikeList(const Cells& cells) {
  std::unordered_set<std::string_view> distinct;
  double values = 0;
  double words = 0;
  const double divided = cells.Mean([&](std::string_view cell) {
    const double before = values;
    ForEachListValue(cell, [&](std::string_view value) {
      distinct.insert(value);
      words += CountWords(value);
      ++values;
    });
    return values > before + 1;
  });
  if (divided >= 0.5 && words <= 1.5 * values) return true;
  return divided >= 0.05 && words <= 5 * values && 2 * static_cast<double>(distinct.size()) <= values;
}

SurveyedColumn Recognise(const Cells& cells, bool is_named) {
  if (cells.is_empty()) return {.left_out = "empty"};
  if (cells.is_constant()) return {.left_out = "a constant"};
  if (!is_named && cells.Mean(LooksLikeUrl) >= 0.8) return {.left_out = "URLs"};
  const bool may_be_ids = !is_named && cells.all_differ();
  if (const std::optional<Column> numbers = AsNumbers(cells)) {
    const auto is_whole = [](std::string_view cell) { return std::ranges::all_of(cell, data::IsDigit); };
    if (may_be_ids && cells.Mean(is_whole) >= 0.9) return {.left_out = "ids"};
    return {*numbers};
  }
  if (LooksLikeList(cells)) return {{.type = ColumnType::kList}};
  if (may_be_ids && cells.Mean(LooksLikeCode) >= 0.9) return {.left_out = "ids"};
  const bool is_short = cells.Mean(CountWords) <= 3 || cells.Mean(LooksLikeCode) >= 0.9;
  return {{.type = cells.mostly_repeat() && is_short ? ColumnType::kCategory : ColumnType::kText}};
}

}  // namespace

std::vector<SurveyedColumn> Survey(const Attributes& table, const FeatureChoice& choice) {
  std::vector<bool> is_wanted(table.columns.size(), choice.is_auto);
  for (const std::string& name : choice.columns) is_wanted[table.Column(name)] = true;

  std::vector<SurveyedColumn> surveyed;
  int taken = 0;
  for (int32_t column = 0; column < table.columns.size(); ++column) {
    if (!is_wanted[column]) continue;
    surveyed.push_back(taken < kMostColumns
                           ? Recognise(Cells(table, column), !choice.is_auto)
                           : SurveyedColumn{.left_out = fmt::format("past the limit of {} columns", kMostColumns)});
    surveyed.back().column.name = table.columns.Key(column);
    taken += surveyed.back().left_out.empty();
  }
  return surveyed;
}

}  // namespace walnut::models::features
