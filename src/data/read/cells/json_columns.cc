#include "data/read/cells/json_columns.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/read/columns/event_lists.h"
#include "data/read/limits.h"

namespace walnut::data {
namespace {

namespace dom = simdjson::dom;

using LeafVisitor = FunctionRef<void(const JsonPath&, const std::string&, dom::element)>;

constexpr size_t kListsToTry = 16;

void VisitLeaves(dom::element value, JsonPath& path, std::string& name, LeafVisitor visit) {
  dom::object object;
  if (value.get(object) != simdjson::SUCCESS) return visit(path, name, value);
  const size_t size = name.size();
  for (const dom::key_value_pair field : object) {
    name.append(path.empty() ? "" : ".").append(field.key);
    path.emplace_back(field.key);
    VisitLeaves(field.value, path, name, visit);
    path.pop_back();
    name.resize(size);
  }
}

// The keys of some objects, in order of first appearance.
struct Keys {
  void Gather(dom::element record) {
    ForEachLeaf(record, [&](const JsonPath& path, const std::string& name, dom::element value) {
      if (!path.empty() || paths.empty()) Meet(path, path.empty() ? "id" : name, value);
    });
  }

  void Meet(const JsonPath& path, const std::string& name, dom::element value) {
    if (name.size() > kMaxIdBytes || names.size() > kMaxFields) {
      throw ResourceExhausted("{} is past the limit of {} keys, or of {} bytes in a key. Write an object for each row",
                              layout.name, kMaxFields, kMaxIdBytes);
    }
    const auto column = static_cast<size_t>(names.Add(name));
    if (column == paths.size()) {
      paths.push_back(path);
      layout.columns.push_back({.name = name});
      holds_objects.push_back(false);
    }
    if (value.type() == dom::element_type::DOUBLE) layout.columns[column].type = CellType::kJsonNumber;
    if (dom::array list; value.get(list) == simdjson::SUCCESS && list.size() > 0 && (*list.begin()).is_object()) {
      holds_objects[column] = true;
    }
  }

  Layout layout;
  tables::StringIndex names;
  std::vector<JsonPath> paths;
  std::vector<bool> holds_objects;  // Whether each column is a list of objects.
};

// Returns the keys of the objects in one list of the records.
Keys KeysInList(FunctionRef<void(RecordVisitor)> for_first_records, const Keys& outer, size_t column) {
  Keys inner = {.layout = {.name = outer.layout.name}};
  for_first_records([&](dom::element record) {
    const std::optional<dom::element> value = Follow(record, outer.paths[column]);
    dom::array list;
    if (!value || value->get(list) != simdjson::SUCCESS) return;
    for (const dom::element object : list) {
      if (object.is_object()) inner.Gather(object);
    }
  });
  NameKeysOfList(outer.layout.columns[column].name, inner.layout);
  return inner;
}

// Makes the objects of one list the rows, if a list has what the record itself lacks.
void UnfoldBestList(FunctionRef<void(RecordVisitor)> for_first_records, const ReadOptions& options, Keys& outer,
                    JsonColumns& columns) {
  Keys shared = {.layout = {.name = outer.layout.name}};
  std::vector<size_t> lists;
  for (size_t column = 0; column < outer.paths.size(); ++column) {
    if (!outer.holds_objects[column]) {
      shared.layout.columns.push_back(outer.layout.columns[column]);
      shared.paths.push_back(outer.paths[column]);
    } else if (lists.size() < kListsToTry && !outer.paths[column].empty()) {
      lists.push_back(column);
    }
  }
  int best_case = 0;
  std::vector<std::pair<size_t, Keys>> best;
  for (const size_t column : lists) {
    Keys inner = KeysInList(for_first_records, outer, column);
    const int reason = inner.paths.empty() ? 0 : CaseForList(shared.layout, inner.layout, options);
    if (reason > best_case) best.clear();
    best_case = std::max(best_case, reason);
    if (reason > 0 && reason == best_case) best.emplace_back(column, std::move(inner));
  }
  if (best.empty()) return;
  const auto name = [&](size_t i) { return Quoted(outer.layout.columns[best[i].first].name); };
  if (best.size() > 1) {
    throw InvalidArgument("{}: the events could be in the list {} or in {}. Name the item with --item-column, as in {}",
                          outer.layout.name, name(0), name(1), Quoted(best[0].second.layout.columns[0].name));
  }
  const auto& [column, inner] = best[0];
  columns.list = outer.paths[column];
  columns.first_listed = shared.paths.size();
  shared.layout.notes = {fmt::format("each object in the list {} is a row", name(0))};
  shared.paths.insert(shared.paths.end(), inner.paths.begin(), inner.paths.end());
  shared.layout.columns.insert(shared.layout.columns.end(), inner.layout.columns.begin(), inner.layout.columns.end());
  outer = std::move(shared);
}

}  // namespace

JsonColumns FindJsonColumns(FunctionRef<void(RecordVisitor)> for_first_records, const ReadOptions& options,
                            Expect expect, Layout& layout) {
  Keys keys = {.layout = {.name = layout.name}};
  for_first_records([&](dom::element record) { keys.Gather(record); });
  JsonColumns columns;
  if (expect == Expect::kTable) UnfoldBestList(for_first_records, options, keys, columns);
  layout.columns = std::move(keys.layout.columns);
  layout.notes = std::move(keys.layout.notes);
  columns.paths = std::move(keys.paths);
  columns.names = std::move(keys.names);
  return columns;
}

std::optional<dom::element> Follow(dom::element value, const JsonPath& path) {
  if (path.empty() && value.is_object()) return std::nullopt;
  for (const std::string& key : path) {
    dom::element inner;
    if (value.at_key(key).get(inner) != simdjson::SUCCESS) return std::nullopt;
    value = inner;
  }
  return value;
}

void ForEachLeaf(dom::element record, LeafVisitor visit) {
  JsonPath path;
  std::string name;
  VisitLeaves(record, path, name, visit);
}

}  // namespace walnut::data
