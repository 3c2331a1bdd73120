#include "models/features/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "data/read/text/text.h"
#include "kernels/dot.h"
#include "models/features/survey.h"
#include "models/features/vocabulary.h"

namespace walnut::models::features {
namespace {

constexpr int kFewestWords = 4;
constexpr int64_t kRowsInBlock = 2048;

// Shares the table's allowance of tokens among the columns of text and lists, whose cells may have any length.
void LimitWords(int64_t rows, std::span<Column> columns) {
  const auto is_open = [](const Column& column) {
    return column.type == ColumnType::kText || column.type == ColumnType::kList;
  };
  const int64_t cells = std::max<int64_t>(rows * std::ranges::count_if(columns, is_open), 1);
  const int64_t words = std::clamp<int64_t>(kMostTableTokens / (kTokensPerWord * cells), kFewestWords, kMostWords);
  for (Column& column : columns) column.most_words = std::min(column.most_words, static_cast<int>(words));
}

// Keeps the kMostVocabulary commonest tokens of all the columns.
void KeepCommonest(std::vector<std::vector<SharedToken>>& by_column) {
  const auto key = [](const SharedToken& one) { return std::pair(-one.share, one.token); };
  std::vector<SharedToken> all;
  for (const std::vector<SharedToken>& tokens : by_column) all.insert(all.end(), tokens.begin(), tokens.end());
  if (std::ssize(all) <= kMostVocabulary) return;
  std::ranges::nth_element(all, all.begin() + kMostVocabulary, {}, key);
  for (std::vector<SharedToken>& tokens : by_column) {
    std::erase_if(tokens, [&](const SharedToken& one) { return key(one) >= key(all[kMostVocabulary]); });
  }
}

void ScaleToUnitLength(std::span<float> values) {
  const float scale = 1 / std::sqrt(kernels::Dot(values, values));
  for (float& value : values) value *= scale;
}

// Ends the row whose tokens have been appended to `rows`.
void EndRow(int32_t constant, als::SparseMatrix& rows) {
  if (rows.offsets.back() < std::ssize(rows.values))
    ScaleToUnitLength(std::span(rows.values).subspan(rows.offsets.back()));
  rows.columns.push_back(constant);
  rows.values.push_back(1);
  rows.offsets.push_back(std::ssize(rows.columns));
}

// Frees each part once it is copied.
als::SparseMatrix Joined(std::vector<als::SparseMatrix> parts) {
  size_t entries = 0;
  for (const als::SparseMatrix& part : parts) entries += part.columns.size();
  als::SparseMatrix all = {.offsets = {0}};
  all.columns.reserve(entries);
  all.values.reserve(entries);
  for (als::SparseMatrix& part : parts) {
    for (const int64_t end : std::span(part.offsets).subspan(1)) all.offsets.push_back(std::ssize(all.columns) + end);
    all.columns.insert(all.columns.end(), part.columns.begin(), part.columns.end());
    all.values.insert(all.values.end(), part.values.begin(), part.values.end());
    part = {};
  }
  return all;
}

std::string ColumnPrefix(size_t column) { return fmt::format("column{}.", column); }

}  // namespace

class Space::RowBuilder {
 public:
  explicit RowBuilder(const Space& space) : space_(space) {}

  // Returns whether the cell has a token of the vocabulary. Several cells may make up one column.
  bool AddCell(const Column& column, std::string_view cell) {
    hashes_.clear();
    column.AppendTokens(cell, hashes_);
    const size_t before = tokens_.size();
    tokens_.resize(before + hashes_.size());
    space_.tokens_.index().Find(KeysOf(hashes_), std::span(tokens_).subspan(before));
    std::erase(tokens_, tables::StringIndex::kAbsent);
    return tokens_.size() > before;
  }

  void EndColumn() {
    if (tokens_.empty()) return;
    const size_t first = rows_.values.size();
    std::ranges::sort(tokens_);
    for (auto run = tokens_.begin(); run != tokens_.end();) {
      const int32_t token = *run;
      const auto end = std::find_if(run, tokens_.end(), [token](int32_t other) { return other != token; });
      const auto count = static_cast<float>(end - std::exchange(run, end));
      rows_.columns.push_back(token);
      rows_.values.push_back((count > 1 ? 1 + std::log(count) : 1) * space_.rarities_[token]);
    }
    ScaleToUnitLength(std::span(rows_.values).subspan(first));
    tokens_.clear();
  }

  void EndRow() { features::EndRow(space_.constant(), rows_); }
  als::SparseMatrix Finish() && { return std::move(rows_); }

 private:
  const Space& space_;
  std::vector<uint64_t> hashes_;
  std::vector<int32_t> tokens_;  // Those of the current column.
  als::SparseMatrix rows_ = {.offsets = {0}};
};

Space Space::Fit(const Attributes& table, std::vector<Column> columns, std::vector<Column>* cut_columns) {
  LimitWords(table.ids.size(), columns);
  std::vector<std::vector<SharedToken>> by_column;
  for (const Column& column : columns) {
    ColumnVocabulary vocabulary = CountTokens(table, column);
    if (vocabulary.is_cut && cut_columns != nullptr) cut_columns->push_back(column);
    by_column.push_back(std::move(vocabulary.tokens));
    KeepCommonest(by_column);
  }

  Space space;
  tables::StringIndex index;
  Buffer<float> rarities;
  Buffer<int64_t> offsets = {0};
  for (size_t column = 0; column < columns.size(); ++column) {
    for (const SharedToken& shared : by_column[column]) {
      index.Add(KeysOf({&shared.token, 1}).front());
      rarities.resize(index.size(), static_cast<float>(std::log1p(1 / shared.share)));
    }
    if (index.size() == offsets.back()) continue;
    offsets.push_back(index.size());
    space.columns_.push_back(std::move(columns[column]));
  }
  space.tokens_ = data::Ids(std::move(index));
  space.rarities_ = SharedArray(std::move(rarities));
  space.offsets_ = SharedArray(std::move(offsets));

  tables::StringIndex names;
  Buffer<double> edges;
  for (const Column& column : space.columns_) {
    names.Add(column.name);
    edges.insert(edges.end(), column.edges.begin(), column.edges.end());
  }
  space.names_ = data::Ids(std::move(names));
  space.edges_ = SharedArray(std::move(edges));
  return space;
}

void Space::Save(PartWriter part) const {
  part.AddIds("columns", names_);
  part.AddIds("tokens", tokens_);
  part.AddArray("rarities", rarities_);
  part.AddArray("offsets", offsets_);
  part.AddArray("edges", edges_);
  for (size_t column = 0; column < columns_.size(); ++column) {
    PartWriter own = part.Within(ColumnPrefix(column));
    own.SetNumber("type", static_cast<int>(columns_[column].type));
    own.SetNumber("most_words", columns_[column].most_words);
    own.SetNumber("takes_second_reading", columns_[column].takes_second_reading);
  }
}

Space Space::Load(const PartReader& part, const Attributes& table) {
  Space space;
  space.names_ = part.Ids("columns");
  space.tokens_ = part.Ids("tokens");
  space.rarities_ = part.Array<float>("rarities");
  space.offsets_ = part.Array<int64_t>("offsets");
  space.edges_ = part.Array<double>("edges");
  const int32_t columns = space.names_.size();
  const auto is_rarity = [](float rarity) { return 0.5F <= rarity && rarity <= 50; };
  part.Require(0 < columns && columns <= kMostColumns, "columns");
  part.Require(std::ssize(space.rarities_) == space.constant() && std::ranges::all_of(space.rarities_, is_rarity),
               "rarities");
  part.Require(AreOffsets(space.offsets_.span(), columns, space.constant()), "offsets");
  part.Require(std::ssize(space.edges_) == int64_t{columns} * (kBins - 1), "edges");
  for (int32_t position = 0; position < columns; ++position) {
    const PartReader own = part.Within(ColumnPrefix(position));
    Column& column = space.columns_.emplace_back(
        Column{.name = std::string(space.names_.Key(position)),
               .type = static_cast<ColumnType>(own.WholeNumber("type", kColumnTypeNames.size() - 1)),
               .most_words = static_cast<int>(own.WholeNumber("most_words", kMostWords)),
               .takes_second_reading = own.WholeNumber("takes_second_reading", 1) == 1});
    std::copy_n(space.edges_.begin() + position * column.edges.size(), column.edges.size(), column.edges.begin());
    part.Require(table.columns.index().Find(column.name) != tables::StringIndex::kAbsent, "columns");
  }
  return space;
}

std::vector<FeatureColumn> Space::Describe() const {
  std::vector<FeatureColumn> described;
  described.reserve(columns_.size());
  for (size_t column = 0; column < columns_.size(); ++column) {
    described.push_back({.name = columns_[column].name,
                         .type = std::string(kColumnTypeNames[static_cast<size_t>(columns_[column].type)]),
                         .tokens = offsets_[column + 1] - offsets_[column]});
  }
  return described;
}

als::SparseMatrix Space::Rows(const Attributes& table, const data::Ids& ids) const {
  std::vector<int32_t> all(ids.size());
  std::iota(all.begin(), all.end(), 0);
  return Rows(table, ids, all);
}

als::SparseMatrix Space::Rows(const Attributes& table, const data::Ids& ids, std::span<const int32_t> positions) const {
  std::vector<int32_t> places(columns_.size());
  std::ranges::transform(columns_, places.begin(), [&](const Column& column) { return table.Column(column.name); });
  std::vector<als::SparseMatrix> parts(CeilDiv(std::ssize(positions), kRowsInBlock));
  ParallelFor(std::ssize(positions), kRowsInBlock, [&](int64_t begin, int64_t end) {
    CheckCancelled();
    RowBuilder builder(*this);
    for (const int32_t position : positions.subspan(begin, end - begin)) {
      const int32_t row = table.ids.Find(ids.Key(position));
      for (size_t column = 0; column < columns_.size() && row != tables::StringIndex::kAbsent; ++column) {
        builder.AddCell(columns_[column], table.texts.Key(table.TextAt(row, places[column])));
        builder.EndColumn();
      }
      builder.EndRow();
    }
    parts[begin / kRowsInBlock] = std::move(builder).Finish();
  });
  return Joined(std::move(parts));
}

als::SparseMatrix Space::RowOf(std::span<const Feature> features, std::vector<std::string>& unknown) const {
  std::vector<bool> is_known(features.size());
  RowBuilder builder(*this);
  for (const Column& column : columns_) {
    for (size_t i = 0; i < features.size(); ++i) {
      if (data::SameIgnoringCase(features[i].column, column.name) && builder.AddCell(column, features[i].value)) {
        is_known[i] = true;
      }
    }
    builder.EndColumn();
  }
  builder.EndRow();
  for (size_t i = 0; i < features.size(); ++i) {
    if (!is_known[i] && !features[i].value.empty()) unknown.push_back(features[i].column + "=" + features[i].value);
  }
  return std::move(builder).Finish();
}

als::SparseMatrix Space::Without(const kernels::SparseView& rows, const std::vector<bool>& is_dropped) const {
  std::vector<uint8_t> stays(width());
  for (size_t column = 0; column < columns_.size(); ++column) {
    std::fill(stays.begin() + offsets_[column], stays.begin() + offsets_[column + 1], is_dropped[column] ? 0 : 1);
  }
  als::SparseMatrix rest = {.offsets = {0}};
  rest.columns.reserve(rows.entries());
  rest.values.reserve(rows.entries());
  for (int64_t i = 0; i < rows.rows(); ++i) {
    const kernels::SparseRow row = rows.Row(i);
    for (int64_t e = 0; e < row.size(); ++e) {
      if (stays[row.columns[e]] == 0) continue;
      rest.columns.push_back(row.columns[e]);
      rest.values.push_back(row.value(e));
    }
    EndRow(constant(), rest);
  }
  return rest;
}

}  // namespace walnut::models::features
