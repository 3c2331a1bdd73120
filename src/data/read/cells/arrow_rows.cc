#include "data/read/cells/arrow_rows.h"

#include <algorithm>

#include "core/errors.h"
#include "data/read/cells/typed_rows.h"

namespace walnut::data {
namespace {

constexpr int64_t kMostIntegerKeys = 1 << 22;

class ArrowRows final : public TypedRows {
 public:
  ArrowRows(const ArrowPiece& piece, int64_t row, int64_t count, std::span<const ArrowColumn> columns,
            std::string_view table, RowWriter& writer)
      : TypedRows(row + 1, count),
        piece_(piece),
        first_(piece.begin + row),
        columns_(columns),
        table_(table),
        writer_(writer) {}

  bool ReadIntegers(size_t column, std::span<int64_t> out) override {
    return Read(column, columns_[column].cells.read_integers, out);
  }

  bool ReadNumbers(size_t column, std::span<double> out) override {
    return Read(column, columns_[column].cells.read_numbers, out);
  }

  bool ReadKeys(size_t column, std::span<int64_t> out) override {
    return Read(column, columns_[column].cells.read_keys, out);
  }

  std::span<int32_t> Memo(size_t column) override {
    return piece_.memos.empty() ? std::span<int32_t>() : *piece_.memos[column];
  }

  void ReadTexts(size_t column, size_t first, std::span<std::string_view> out) override {
    Spell(column, static_cast<int64_t>(first), {out.data(), std::ssize(out)});
  }

  void Spell(size_t column, int64_t first, CellColumn out) const {
    const ArrowField& field = *columns_[column].field;
    try {
      ReadField(*piece_.batch, field.path, columns_[column].cells, first_ + first, out, writer_);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("column {} of {} {}", Quoted(field.name), table_, error.what()));
    }
  }

 private:
  template <typename T>
  bool Read(size_t column, ArrowCells::Reader<T> read, std::span<T> out) const {
    if (read == nullptr) return false;
    const ArrowLeaf leaf = FindFullField(*piece_.batch, columns_[column].field->path, first_, std::ssize(out));
    if (leaf.array != nullptr) read(*leaf.array, leaf.first, out);
    return leaf.array != nullptr;
  }

  const ArrowPiece& piece_;
  int64_t first_;
  std::span<const ArrowColumn> columns_;
  std::string_view table_;
  RowWriter& writer_;
};

}  // namespace

// A dictionary's codes mean the same within a batch, and integers in the whole table. No memo has more entries than
// there are rows to use it.
void KeyMemos::GiveTo(ArrowPiece& piece, std::span<const ArrowColumn> columns) {
  rows_ += piece.size;
  memos_.resize(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const ArrowArray* dictionary = FindFullField(*piece.batch, columns[i].field->path, 0, 0).array->dictionary;
    if (!memos_[i] || (dictionary != nullptr && piece.begin == 0)) memos_[i] = std::make_shared<std::vector<int32_t>>();
    if (dictionary != nullptr) {
      memos_[i]->resize(std::min(dictionary->length, piece.batch->length), -1);
    } else if (columns[i].cells.read_keys != nullptr && columns[i].has_ids) {
      memos_[i]->resize(std::min(rows_, kMostIntegerKeys), -1);
    }
  }
  piece.memos = memos_;
}

void WritePiece(const ArrowPiece& piece, std::span<const ArrowColumn> columns, std::string_view table,
                RowWriter& writer) {
  for (int64_t row = 0; row < piece.size; row += writer.capacity()) {
    const int64_t count = std::min(piece.size - row, writer.capacity());
    ArrowRows rows(piece, row, count, columns, table, writer);
    if (!writer.Offer(rows)) {
      const std::span<std::string_view> texts = writer.AddBatch(row + 1, count);
      for (size_t i = 0; i < columns.size(); ++i) rows.Spell(i, 0, {&texts[i], count, columns.size()});
    }
    writer.Flush();
  }
}

}  // namespace walnut::data
