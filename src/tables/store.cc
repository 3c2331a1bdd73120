#include "tables/store.h"

#include <algorithm>
#include <array>

#include "core/parallel.h"

namespace walnut::tables {
namespace {

// Returns how many keys are worth waking a thread for. A string or a vector takes far longer than a number.
int64_t TaskKeys(const Schema& schema) {
  return schema.key_dtype == DType::kString || schema.value_shape.rank() > 0 ? kBlockKeys : 8 * kBlockKeys;
}

std::unique_ptr<KeyMap> MakeKeyMap(DType dtype, int64_t length) {
  return dtype != DType::kString && length == 1 ? MakeIntegerMap() : MakeBytesMap(length);
}

}  // namespace

Store::Store(const Schema& schema)
    : schema_(schema),
      keys_(MakeKeyMap(schema.key_dtype, schema.key_shape.ElementCount())),
      values_(schema.value_dtype, schema.value_shape) {}

void Store::FindBlocks(const Tensor& keys, Found use) const {
  ParallelFor(keys.size() / schema_.key_shape.ElementCount(), TaskKeys(schema_), [&](int64_t begin, int64_t end) {
    std::array<Word, kBlockKeys> words;
    std::array<bool, kBlockKeys> found;
    for (; begin < end; begin += kBlockKeys) {
      const size_t count = std::min(kBlockKeys, end - begin);
      keys_->Find(keys, begin, {words.data(), count}, {found.data(), count});
      use(begin, {words.data(), count}, {found.data(), count});
    }
  });
}

Tensor Store::Find(const Tensor& keys, const Tensor& defaults) const {
  Tensor values = Tensor::Uninitialized(schema_.value_dtype, Concat(schema_.BatchOf(keys), schema_.value_shape));
  FindBlocks(keys, [&](int64_t begin, std::span<const Word> words, std::span<const bool> found) {
    values_.Unpack(words, found, defaults, begin, values);
  });
  if (keys.rank() > schema_.key_shape.rank()) values.set_lod(keys.lod());
  return values;
}

Tensor Store::Contains(const Tensor& keys) const {
  Tensor answers = Tensor::Uninitialized(DType::kBool, schema_.BatchOf(keys));
  FindBlocks(keys, [&](int64_t begin, std::span<const Word>, std::span<const bool> found) {
    std::ranges::copy(found, answers.Flat<bool>().begin() + begin);
  });
  return answers;
}

Buffer<int64_t> Store::RowsOf(const Tensor& keys) const {
  Buffer<int64_t> rows(keys.size());
  FindBlocks(keys, [&](int64_t begin, std::span<const Word> words, std::span<const bool> found) {
    for (size_t i = 0; i < words.size(); ++i) rows[begin + i] = found[i] ? static_cast<int64_t>(words[i]) : kNoRow;
  });
  return rows;
}

void Store::Insert(const Tensor& keys, const Tensor& values) {
  Tensor prepared = values_.Prepare(values);
  keys_->Insert(
      keys, [&](int64_t begin, std::span<Word> words) { values_.Pack(prepared, begin, words); },
      [&](Word word) { values_.Release(word); });
}

void Store::Remove(const Tensor& keys) {
  keys_->Remove(keys, [&](Word word) { values_.Release(word); });
}

TableContents Store::Export() const {
  Tensor keys = Tensor::Uninitialized(schema_.key_dtype, Concat({size()}, schema_.key_shape));
  keys_->CopyKeys(keys);
  return {.keys = keys, .values = Find(keys, Tensor(schema_.value_dtype, schema_.value_shape))};
}

}  // namespace walnut::tables
