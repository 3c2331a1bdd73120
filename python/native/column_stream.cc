#include "column_stream.h"

#include <utility>

namespace walnut::python {
namespace {

constexpr int64_t kNullable = 2;

template <typename Exported>
void MarkReleased(Exported* exported) {
  exported->release = nullptr;
}

}  // namespace

void ColumnStream::Field::Describe(const char* format, const char* name, int64_t length, int64_t buffer_count) {
  schema = {.format = format, .name = name, .flags = kNullable, .release = MarkReleased};
  array = {.length = length, .n_buffers = buffer_count, .buffers = buffers.data(), .release = MarkReleased};
}

void ColumnStream::Child::Describe(const Column& column) {
  const bool is_text = column.format == "U";
  Field::Describe(is_text ? "i" : column.format.c_str(), column.name.c_str(), column.length, 2);
  array.null_count = column.null_count;
  buffers = {column.validity, column.values};
  if (!is_text) return;

  for (const std::string& text : column.texts) offsets.push_back(std::ssize(bytes += text));
  dictionary.Describe("U", "", std::ssize(column.texts), 3);
  dictionary.buffers = {nullptr, offsets.data(), bytes.data()};
  schema.dictionary = &dictionary.schema;
  array.dictionary = &dictionary.array;
}

ColumnStream::ColumnStream(std::vector<Column> columns) : columns_(std::move(columns)), children_(columns_.size()) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    children_[i].Describe(columns_[i]);
    child_schemas_.push_back(&children_[i].schema);
    child_arrays_.push_back(&children_[i].array);
  }
  root_.Describe("+s", "", columns_.empty() ? 0 : columns_[0].length, 1);
  root_.schema.n_children = root_.array.n_children = std::ssize(columns_);
  root_.schema.children = child_schemas_.data();
  root_.array.children = child_arrays_.data();

  stream_.private_data = &root_;
  stream_.get_schema = [](ArrowArrayStream* stream, ArrowSchema* out) {
    *out = static_cast<Field*>(stream->private_data)->schema;
    return 0;
  };
  stream_.get_next = [](ArrowArrayStream* stream, ArrowArray* out) {
    *out = std::exchange(static_cast<Field*>(stream->private_data)->array, {});  // An empty one ends the stream.
    return 0;
  };
  stream_.get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
  stream_.release = MarkReleased;
}

}  // namespace walnut::python
