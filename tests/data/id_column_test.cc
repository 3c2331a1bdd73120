#include "data/read/values/id_column.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/random.h"

namespace walnut::data {
namespace {

// Ids of each size up to 20 that differ from one another in one byte, or only in their size.
std::vector<std::string> SimilarIds() {
  std::vector<std::string> ids;
  for (size_t size = 0; size <= 20; ++size) {
    for (const char filler : {'a', '\0'}) {
      ids.emplace_back(size, filler);
      for (size_t at = 0; at < size; ++at) ids.emplace_back(size, filler)[at] = '\xC3';
    }
  }
  return ids;
}

TEST(ShortIds, FindMostShortIdsAndNoWrongOne) {
  const std::vector<std::string> texts = SimilarIds();
  const std::vector<std::string_view> ids(texts.begin(), texts.end());
  tables::StringIndex index;
  ShortIds cache;
  for (size_t i = 0; i < ids.size(); i += 2) {
    index.Add(ids[i]);
    if (i % 30 == 0) cache.CatchUp(index);
  }
  cache.CatchUp(index);
  std::vector<int32_t> rows(ids.size());
  std::vector<uint32_t> missed(ids.size());
  missed.resize(cache.Find(ids, rows, missed));
  for (const uint32_t i : missed) rows[i] = tables::StringIndex::kAbsent;
  int short_ids = 0;
  int found = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    short_ids += i % 2 == 0 && ids[i].size() <= 16 ? 1 : 0;
    if (rows[i] == tables::StringIndex::kAbsent) continue;
    EXPECT_EQ(rows[i], index.Find(ids[i]));
    ++found;
  }
  EXPECT_GT(found, short_ids * 3 / 4);
}

TEST(IdPiece, NumbersIdsInOrderOfFirstAppearance) {
  const std::vector<std::string> texts = SimilarIds();
  Random random(1);
  IdColumn column;
  IdPiece piece(column);
  std::map<std::string_view, int32_t> rows;
  Buffer<int32_t> expected;
  for (int pieces = 1; pieces <= 12; ++pieces) {
    piece.Clear();
    for (int batch = 0; batch < 3; ++batch) {
      std::vector<std::string_view> ids;
      const int64_t known = std::min<int64_t>(std::ssize(texts), int64_t{60} * pieces);
      for (int64_t at = random.Below(known); ids.size() < 300; at = (at + 1) % known)
        ids.insert(ids.end(), batch == 1 ? 2 + random.Below(3) : 1, texts[at]);  // The second batch has runs.
      for (const std::string_view id : ids) expected.push_back(rows.try_emplace(id, rows.size()).first->second);
      piece.Add(ids);
    }
    const size_t place = column.rows.size();
    piece.Commit();
    piece.Store(place);
  }
  EXPECT_EQ(column.rows, expected);
  EXPECT_FALSE(column.cache.empty());
}

}  // namespace
}  // namespace walnut::data
