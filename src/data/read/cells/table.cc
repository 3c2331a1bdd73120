#include "data/read/cells/table.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include "core/parallel.h"

namespace walnut::data {
namespace {

class SampleSink final : public RowSink {
 public:
  explicit SampleSink(std::span<Column> columns) : columns_(columns) {}

  void Begin() override {}
  void Take(const RowBatch& rows, Issues&) override {
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t column = 0; column < columns_.size(); ++column) {
        columns_[column].sample.emplace_back(rows[row][column]);
      }
    }
  }
  void Commit(const Origin&) override {}

 private:
  std::span<Column> columns_;
};

}  // namespace

size_t SampleRows(size_t width) { return std::clamp<size_t>(100'000 / std::max<size_t>(width, 1), 10, 2'000); }

void TakeSample(Layout& layout, FunctionRef<void(const Selection&, RowWriter&)> write) {
  Selection all = {.columns = std::vector<size_t>(layout.columns.size()), .scalars = 0};
  std::iota(all.columns.begin(), all.columns.end(), 0);
  SampleSink sink(layout.columns);
  Issues ignored;  // The full scan finds and reports the same issues.
  RowWriter writer(layout.columns.size(), sink, ignored);
  write(all, writer);
  writer.Flush();
}

// The cell is a run of texts, each after its size and a colon.
void AppendLateKey(std::string& cell, std::string_view name, std::string_view text) {
  for (const std::string_view part : {name, text}) cell.append(std::to_string(part.size())).append(":").append(part);
}

void ForEachLateKey(std::string_view cell, FunctionRef<void(std::string_view name, std::string_view text)> visit) {
  const auto take = [&] {
    size_t size = 0;
    const size_t begin = std::from_chars(cell.begin(), cell.end(), size).ptr - cell.begin() + 1;
    return std::exchange(cell, cell.substr(begin + size)).substr(begin, size);
  };
  while (!cell.empty()) {
    const std::string_view name = take();
    visit(name, take());
  }
}

size_t PiecesPerRound() { return std::clamp(4 * ThreadCount(), 12, 128); }

}  // namespace walnut::data
