#include "models/features/vocabulary.h"

#include <algorithm>
#include <cstring>

#include "core/progress.h"
#include "tables/string_index.h"

namespace walnut::models::features {
namespace {

constexpr int64_t kMostCountedTokens = 4'000'000;
constexpr size_t kTokensInBatch = 4096;

// A prime above any number of rows. Stepping by it visits every row once, in a scattered order.
constexpr uint64_t kScatteringStep = 2'654'435'761;

}  // namespace

std::vector<std::string_view> KeysOf(std::span<const uint64_t> tokens) {
  std::vector<std::string_view> keys(tokens.size());
  for (size_t i = 0; i < tokens.size(); ++i) keys[i] = {reinterpret_cast<const char*>(&tokens[i]), sizeof(uint64_t)};
  return keys;
}

ColumnVocabulary CountTokens(const Attributes& table, const Column& column) {
  const int32_t position = table.Column(column.name);
  const int32_t rows = table.ids.size();
  ColumnVocabulary vocabulary;
  tables::StringIndex index;
  std::vector<int32_t> counts;
  int64_t rows_read = 0;
  for (int64_t counted = 0; rows_read < rows && counted < kMostCountedTokens;) {
    CheckCancelled();
    std::vector<uint64_t> batch;
    for (; rows_read < rows && batch.size() < kTokensInBatch; ++rows_read) {
      const auto row = static_cast<int32_t>(rows_read * kScatteringStep % rows);
      const int64_t first = std::ssize(batch);
      vocabulary.is_cut |= !column.AppendTokens(table.texts.Key(table.TextAt(row, position)), batch);
      std::sort(batch.begin() + first, batch.end());
      batch.erase(std::unique(batch.begin() + first, batch.end()), batch.end());
    }
    std::vector<int32_t> numbers(batch.size());
    index.Add(KeysOf(batch), numbers);
    counts.resize(index.size());
    for (const int32_t number : numbers) ++counts[number];
    counted += std::ssize(batch);
  }
  for (int32_t number = 0; number < index.size(); ++number) {
    if (counts[number] < 2) continue;
    SharedToken& shared = vocabulary.tokens.emplace_back();
    std::memcpy(&shared.token, index.Key(number).data(), sizeof(shared.token));
    shared.share = counts[number] / static_cast<double>(rows_read);
  }
  return vocabulary;
}

}  // namespace walnut::models::features
