#include "data/read/cells/arrow_fields.h"

#include <utility>

namespace walnut::data {
namespace {

void AddFields(const ArrowField& parent, std::vector<ArrowField>& fields) {
  for (int64_t i = 0; i < parent.schema->n_children; ++i) {
    const ArrowSchema* schema = parent.schema->children[i];
    ArrowField field = {.name = parent.path.empty() ? "" : parent.name + '.', .path = parent.path, .schema = schema};
    field.name += schema->name != nullptr ? schema->name : "";
    field.path.push_back(i);
    if (std::string_view(schema->format) == "+s" && schema->n_children > 0) {
      AddFields(field, fields);
    } else {
      fields.push_back(std::move(field));
    }
  }
}

}  // namespace

std::vector<ArrowField> FieldsOf(const ArrowSchema& table) {
  std::vector<ArrowField> fields;
  AddFields({.schema = &table}, fields);
  return fields;
}

std::vector<std::string> KeysOfList(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  const bool is_list = format == "+l" || format == "+L" || format.starts_with("+v") || format.starts_with("+w");
  if (!is_list || std::string_view(schema.children[0]->format) != "+s") return {};
  std::vector<std::string> keys;
  for (ArrowField& field : FieldsOf(*schema.children[0])) keys.push_back(std::move(field.name));
  return keys;
}

void ReadField(const ArrowArray& parent, std::span<const int64_t> path, const ArrowCells& cells, int64_t first,
               CellColumn out, RowWriter& writer) {
  if (path.empty()) return cells.read(parent, first, out, writer);
  const ArrowArray& child = *parent.children[path[0]];
  const int64_t start = parent.offset + first;
  if (!MayHaveNulls(parent)) return ReadField(child, path.subspan(1), cells, start, out, writer);
  for (int64_t i = 0; i < out.size; ++i) {  // What a child holds under a null struct is undefined.
    out[i] = {};
    if (!IsNull(parent, start + i)) ReadField(child, path.subspan(1), cells, start + i, {&out[i]}, writer);
  }
}

ArrowLeaf FindFullField(const ArrowArray& parent, std::span<const int64_t> path, int64_t first, int64_t count) {
  const int64_t start = parent.offset + first;
  for (int64_t i = 0; MayHaveNulls(parent) && i < count; ++i) {
    if (IsNull(parent, start + i)) return {};
  }
  if (path.empty()) return {&parent, first};
  return FindFullField(*parent.children[path[0]], path.subspan(1), start, count);
}

}  // namespace walnut::data
