// Presents NumPy columns as an Arrow stream, so that a pandas frame takes the reader's usual path without pyarrow.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "data/read/cells/arrow_abi.h"

namespace walnut::python {

// One column of a table. It borrows `validity` and `values`.
struct Column {
  std::string name;
  std::string format;  // An Arrow format string, or "U" if `values` are int32 indices into `texts`.
  int64_t length = 0;
  int64_t null_count = 0;
  const void* validity = nullptr;
  const void* values = nullptr;
  std::vector<std::string> texts;
};

// A stream of one batch, whose columns have equal lengths. This object owns everything that the stream hands out, so it
// must live until reading is over.
class ColumnStream {
 public:
  explicit ColumnStream(std::vector<Column> columns);
  ColumnStream(const ColumnStream&) = delete;
  ColumnStream& operator=(const ColumnStream&) = delete;

  ArrowArrayStream* get() { return &stream_; }

 private:
  struct Field {
    ArrowSchema schema{};
    ArrowArray array{};
    std::array<const void*, 3> buffers{};

    void Describe(const char* format, const char* name, int64_t length, int64_t buffer_count);
  };

  struct Child : Field {
    Field dictionary;
    std::vector<int64_t> offsets = {0};
    std::string bytes;

    void Describe(const Column& column);
  };

  std::vector<Column> columns_;
  std::vector<Child> children_;
  std::vector<ArrowSchema*> child_schemas_;
  std::vector<ArrowArray*> child_arrays_;
  Field root_;
  ArrowArrayStream stream_{};
};

}  // namespace walnut::python
