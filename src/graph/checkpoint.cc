#include "graph/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/format.h"
#include "graph/loaded_tables.h"
#include "io/file_bytes.h"

namespace walnut {
namespace graph {
namespace {

std::string ResourceKey(const NodeData& node) { return "resources/" + PercentEncoded(node.name, "%/"); }

Error NotInCheckpoint(std::string_view source, std::string_view kind, const NodeData& node) {
  return NotFound("the checkpoint {} has no {} named {}", Quoted(source), kind, Quoted(node.name));
}

// The result borrows the file's memory.
Tensor StoredVariable(const NodeData& node, const io::SafetensorsReader& file, std::string_view source) {
  if (!file.tensors().contains(VariableKey(node.name))) throw NotInCheckpoint(source, "variable", node);
  Tensor stored = ReadTensor(file, VariableKey(node.name));
  if (stored.dtype() != node.tensor->dtype() || stored.shape() != node.tensor->shape()) {
    throw InvalidArgument("the variable {} is {} {} in the graph, but {} {} in {}", Quoted(node.name),
                          node.tensor->dtype(), node.tensor->shape(), stored.dtype(), stored.shape(), Quoted(source));
  }
  return stored;
}

NamedTensors StoredResource(const NodeData& node, const io::SafetensorsReader& file, std::string_view source) {
  if (!file.metadata().contains(ResourceKey(node))) throw NotInCheckpoint(source, node.def().name, node);
  const std::string prefix = ResourceKey(node) + '/';
  NamedTensors state;
  for (auto entry = file.tensors().lower_bound(prefix);
       entry != file.tensors().end() && entry->first.starts_with(prefix); ++entry) {
    const Tensor stored = ReadTensor(file, entry->first);
    state.emplace(entry->first.substr(prefix.size()), IsPlain(stored.dtype()) ? stored.Clone() : stored);
  }
  return state;
}

std::vector<NamedTensors> StoredResources(const std::vector<Value>& handles, const io::SafetensorsReader& file,
                                          std::string_view source) {
  std::vector<NamedTensors> states;
  states.reserve(handles.size());
  for (const Value handle : handles) states.push_back(StoredResource(NodeOf(handle), file, source));
  return states;
}

// Returns the first output of each node that makes a resource.
std::vector<Value> Handles(const Graph& graph) {
  std::vector<Value> handles;
  for (const Node node : graph.nodes()) {
    if (node.def().resource) handles.push_back(GraphAccess::MakeValue(GraphAccess::NodeOf(node), 0));
  }
  return handles;
}

// Runs the handles' nodes, each of which finds its resource or makes it empty.
std::vector<std::shared_ptr<Resource>> ResourcesOf(Graph& graph, const std::vector<Value>& handles) {
  std::vector<std::shared_ptr<Resource>> resources;
  resources.reserve(handles.size());
  for (const Tensor& handle : graph.Run({}, handles)) {
    resources.push_back(NodeOf(handles[resources.size()]).def().resource(handle));
  }
  return resources;
}

// Restores all of the graph's resources, or none.
void RestoreResources(Graph& graph, const io::SafetensorsReader& file, std::string_view source) {
  const std::vector<Value> handles = Handles(graph);
  std::vector<NamedTensors> states = StoredResources(handles, file, source);
  const std::vector<std::shared_ptr<Resource>> resources = ResourcesOf(graph, handles);
  std::vector<NamedTensors> undo;
  undo.reserve(handles.size());
  try {
    for (size_t index = 0; index < handles.size(); ++index) {
      NamedTensors before = resources[index]->Save();
      NodeOf(handles[index]).instance->Attributed([&] { resources[index]->Restore(std::exchange(states[index], {})); });
      undo.push_back(std::move(before));
    }
  } catch (...) {
    for (; !undo.empty(); undo.pop_back()) resources[undo.size() - 1]->Restore(undo.back());
    throw;
  }
}

}  // namespace

void WriteState(Graph& graph, TensorWriter& writer) {
  for (const Value variable : graph.variables()) writer.Add(VariableKey(variable.name()), *NodeOf(variable).tensor);
  const std::vector<Value> handles = Handles(graph);
  const std::vector<std::shared_ptr<Resource>> resources = ResourcesOf(graph, handles);
  for (size_t index = 0; index < handles.size(); ++index) {
    const NodeData& node = NodeOf(handles[index]);
    writer.file().Set(ResourceKey(node), PercentEncoded(node.def().name));
    for (const auto& [name, tensor] : resources[index]->Save()) writer.Add(ResourceKey(node) + '/' + name, tensor);
  }
}

// Unlike a restore, this keeps no copy of what the resources held before. They are new or empty, and the copy of an
// empty dense table would have as many buckets as the file cares to name.
void LoadResources(Graph& graph, const io::SafetensorsReader& file, std::string_view source) {
  const std::vector<Value> handles = Handles(graph);
  std::vector<NamedTensors> states = StoredResources(handles, file, source);
  std::vector<size_t> to_fill;
  for (size_t index = 0; index < handles.size(); ++index) {
    if (NeedsSavedState(NodeOf(handles[index]), states[index], source)) to_fill.push_back(index);
  }
  const std::vector<std::shared_ptr<Resource>> resources = ResourcesOf(graph, handles);
  for (const size_t index : to_fill) {
    NodeOf(handles[index]).instance->Attributed([&] { resources[index]->Restore(std::exchange(states[index], {})); });
  }
}

}  // namespace graph

void Graph::Save(const std::filesystem::path& file) {
  graph::TensorWriter writer(graph::kCheckpointFormat);
  graph::WriteState(*this, writer);
  writer.file().Save(file);
}

void Graph::Restore(const std::filesystem::path& file) {
  const io::FileFormat format =
      io::HasFormat(file, graph::kGraphFormat) ? graph::kGraphFormat : graph::kCheckpointFormat;
  const io::SafetensorsReader reader(io::CopyOfFile(file), format, file.string());
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const Value variable : variables()) {
    const graph::NodeData& node = graph::NodeOf(variable);
    copies.emplace_back(*node.tensor, graph::StoredVariable(node, reader, file.string()));
  }
  if (copies.empty() && graph::Handles(*this).empty() && !reader.tensors().empty()) {
    throw FailedPrecondition(
        "the graph has no variable or table to take anything from {}; build the graph before restoring it, or save it "
        "whole and load that",
        Quoted(file.string()));
  }
  graph::RestoreResources(*this, reader, file.string());
  for (auto& [variable, stored] : copies) {
    if (stored.size() > 0) std::memcpy(variable.data(), stored.data(), stored.bytes());
  }
}

}  // namespace walnut
