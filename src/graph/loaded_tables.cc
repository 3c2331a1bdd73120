#include "graph/loaded_tables.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/errors.h"
#include "core/format.h"
#include "core/hash.h"
#include "walnut/table.h"

namespace walnut::graph {
namespace {

bool MakesTable(const NodeData& node) {
  return std::ranges::count(node.def().attrs, "use_node_name_sharing", &AttrDef::name) > 0;
}

size_t BytesWithText(const Tensor& tensor) {
  size_t bytes = tensor.bytes();
  if (tensor.dtype() != DType::kString) return bytes;
  for (const std::string& text : tensor.Flat<std::string>()) bytes += text.size();
  return bytes;
}

// A table copies its node's inputs, and saves them with its entries. Without this check, a small file could have one
// large constant copied for each of many tables.
void CheckSavedState(const NodeData& node, const NamedTensors& state) {
  size_t given = 0, saved = 0;
  for (const Value operand : node.operands) given += BytesWithText(*NodeOf(operand).tensor);
  for (const auto& [name, tensor] : state) saved += BytesWithText(tensor);
  if (!state.contains("keys") || !state.contains("values") || saved < given) {
    throw InvalidArgument("the saved state of the table {} is incomplete", Quoted(node.name));
  }
}

// Returns the name under which the node shares its table with the process, or "" for a private table.
std::string SharedNameOf(const ShapeContext& node) {
  const auto& name = node.Attr<std::string>("shared_name");
  return name.empty() && node.Attr<bool>("use_node_name_sharing") ? node.node_name() : name;
}

std::optional<Table> ExistingTable(std::string_view name, std::string_view container) {
  try {
    return FindTable(name, container);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return std::nullopt;
  }
}

uint64_t HashOfRow(const Tensor& tensor, int64_t row, uint64_t hash) {
  const int64_t length = tensor.size() / tensor.shape()[0];
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.Flat<std::string>().subspan(row * length, length)) hash = Hash(text, hash);
    return hash;
  }
  const size_t width = length * SizeOf(tensor.dtype());
  return Hash({static_cast<const char*>(tensor.data()) + row * width, width}, hash);
}

// An export is in no particular order, so its rows' hashes are summed.
uint64_t HashOfEntries(const TableContents& entries) {
  uint64_t sum = 0;
  for (int64_t row = 0; row < entries.keys.shape()[0]; ++row) {
    sum += HashOfRow(entries.values, row, HashOfRow(entries.keys, row, 0));
  }
  return sum;
}

bool HasEntries(const Table& table, const TableContents& saved) {
  const auto is_like = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape();
  };
  const TableContents own = table.Export();
  return is_like(own.keys, saved.keys) && is_like(own.values, saved.values) &&
         HashOfEntries(own) == HashOfEntries(saved);
}

}  // namespace

bool NeedsSavedState(const NodeData& node, const NamedTensors& state, std::string_view source) {
  if (!MakesTable(node)) return true;
  CheckSavedState(node, state);
  const ShapeContext creator(node);
  const std::string name = SharedNameOf(creator);
  const std::optional<Table> table =
      name.empty() ? std::nullopt : ExistingTable(name, creator.Attr<std::string>("container"));
  if (!table || table->size() == 0) return true;
  if (HasEntries(*table, {state.at("keys"), state.at("values")})) return false;
  throw FailedPrecondition(
      "loading {} would overwrite the shared table {}, which holds other entries; load it in another process, or give "
      "that table up first with ClearContainer (in Python, walnut.clear_tables)",
      Quoted(source), Quoted(name));
}

}  // namespace walnut::graph
