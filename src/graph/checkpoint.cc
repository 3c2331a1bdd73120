// A graph's variables and resources in a safetensors file. docs/graph.md gives the layout.

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <utility>

#include "core/format.h"
#include "graph/graph_data.h"
#include "io/file_bytes.h"
#include "io/safetensors.h"

namespace walnut {
namespace {

using graph::NodeData;

constexpr io::FileFormat kFormat = {.name = "walnut checkpoint", .version = 1};

// The plain dtypes, in the order of the enumerators.
constexpr std::array kStoredTypes = {io::StoredType<bool>(),    io::StoredType<int8_t>(), io::StoredType<int32_t>(),
                                     io::StoredType<int64_t>(), io::StoredType<float>(),  io::StoredType<double>()};

// A name is any bytes, and a key must be UTF-8 that can be split into its parts again.
std::string PercentEncoded(std::string_view name, std::string_view reserved) {
  std::string encoded;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte >= ' ' && byte <= '~' && reserved.find(letter) == std::string_view::npos;
    encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string VariableKey(const NodeData& node) { return "variables/" + PercentEncoded(node.name, "%"); }
std::string ResourceKey(const NodeData& node) { return "resources/" + PercentEncoded(node.name, "%/"); }
std::string TextKey(std::string_view key) { return fmt::format("text/{}", key); }

class Writer {
 public:
  void Add(const std::string& key, const Tensor& tensor) {
    if (tensor.dtype() == DType::kString) return AddStrings(key, tensor);
    if (!IsPlain(tensor.dtype())) throw InvalidArgument("a checkpoint cannot hold the handles in {}", Quoted(key));
    const std::span sizes = tensor.shape().sizes();
    file_.Add(key, {std::string(kStoredTypes[static_cast<size_t>(tensor.dtype())]),
                    {sizes.begin(), sizes.end()},
                    {static_cast<const char*>(tensor.data()), tensor.bytes()}});
    tensors_.push_back(tensor);
  }

  void AddResource(const NodeData& node, const Resource& resource) {
    file_.Set(ResourceKey(node), PercentEncoded(node.def().name, "%"));
    for (const auto& [name, tensor] : resource.Save()) Add(ResourceKey(node) + '/' + name, tensor);
  }

  void Save(const std::filesystem::path& path) const { file_.Save(path); }

 private:
  void AddStrings(const std::string& key, const Tensor& tensor) {
    std::string& text = texts_.emplace_back();
    Tensor lengths(DType::kInt64, tensor.shape());
    auto length = lengths.Flat<int64_t>().begin();
    for (const std::string& element : tensor.Flat<std::string>()) {
      text += element;
      *length++ = std::ssize(element);
    }
    Add(key, lengths);
    file_.Add<char>(TextKey(key), text);
  }

  io::SafetensorsWriter file_{kFormat};
  std::vector<Tensor> tensors_;  // The file only borrows these two.
  std::deque<std::string> texts_;
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : path_(Quoted(path.string())), file_(io::CopyOfFile(path), kFormat, path.string()) {}

  // Valid while the reader lives.
  Tensor Variable(const NodeData& node) const {
    if (!file_.tensors().contains(VariableKey(node))) throw Lacks("variable", node);
    Tensor stored = View(VariableKey(node));
    if (stored.dtype() != node.tensor->dtype() || stored.shape() != node.tensor->shape()) {
      throw InvalidArgument("the variable {} is {} {} in the graph, but {} {} in {}", Quoted(node.name),
                            node.tensor->dtype(), node.tensor->shape(), stored.dtype(), stored.shape(), path_);
    }
    return stored;
  }

  NamedTensors ResourceState(const NodeData& node) const {
    if (!file_.metadata().contains(ResourceKey(node))) throw Lacks(node.def().name, node);
    const std::string prefix = ResourceKey(node) + '/';
    NamedTensors state;
    for (const auto& [key, stored] : file_.tensors()) {
      if (!key.starts_with(prefix)) continue;
      state.emplace(key.substr(prefix.size()),
                    file_.tensors().contains(TextKey(key)) ? Strings(key) : View(key).Clone());
    }
    return state;
  }

 private:
  Error Lacks(std::string_view kind, const NodeData& node) const {
    return NotFound("the checkpoint {} has no {} named {}", path_, kind, Quoted(node.name));
  }

  Tensor View(const std::string& key) const {
    const io::StoredTensor& stored = file_.Find(key);
    const auto* const type = std::ranges::find(kStoredTypes, stored.type);
    if (type == kStoredTypes.end()) throw file_.Damaged(Quoted(key) + " has a type that no tensor has");
    if (*type == io::StoredType<bool>() && stored.bytes.find_first_not_of("\0\1", 0, 2) != std::string_view::npos) {
      throw file_.Damaged(Quoted(key) + " has a bool that is neither 0 nor 1");
    }
    return Tensor::Wrap(static_cast<DType>(type - kStoredTypes.begin()), Shape(stored.shape),
                        const_cast<char*>(stored.bytes.data()), nullptr);
  }

  Tensor Strings(const std::string& key) const {
    std::string_view text = file_.Find(TextKey(key)).bytes;
    Tensor strings(DType::kString, Shape(file_.Find(key).shape));
    auto element = strings.Flat<std::string>().begin();
    for (const int64_t length : file_.Array<int64_t>(key)) {
      if (length < 0 || length > std::ssize(text)) throw file_.Damaged(Quoted(key) + " runs past its text");
      *element++ = text.substr(0, length);
      text.remove_prefix(length);
    }
    return strings;
  }

  std::string path_;
  io::SafetensorsReader file_;
};

// The first output of each node that makes a resource.
std::vector<Value> Handles(const graph::GraphData& graph) {
  std::vector<Value> handles;
  for (const auto& node : graph.nodes) {
    if (node->kind != graph::NodeKind::kOperator || !node->def().resource) continue;
    handles.push_back(graph::GraphAccess::MakeValue(*node, 0));
  }
  return handles;
}

// Runs the handle's node, which finds its resource or makes it empty.
std::shared_ptr<Resource> ResourceOf(Value handle) {
  return graph::NodeOf(handle).def().resource(handle.graph().Run({}, {handle})[0]);
}

// All of them, or none.
void RestoreResources(const std::vector<Value>& handles, const Reader& reader) {
  std::vector<NamedTensors> states;
  states.reserve(handles.size());
  for (const Value handle : handles) states.push_back(reader.ResourceState(graph::NodeOf(handle)));

  std::vector<std::pair<std::shared_ptr<Resource>, NamedTensors>> undo;
  undo.reserve(handles.size());
  try {
    for (size_t index = 0; index < handles.size(); ++index) {
      std::shared_ptr<Resource> resource = ResourceOf(handles[index]);
      NamedTensors before = resource->Save();
      graph::NodeOf(handles[index]).instance->Attributed([&] { resource->Restore(std::exchange(states[index], {})); });
      undo.emplace_back(std::move(resource), std::move(before));
    }
  } catch (...) {
    for (; !undo.empty(); undo.pop_back()) undo.back().first->Restore(undo.back().second);
    throw;
  }
}

}  // namespace

void Graph::Save(const std::filesystem::path& file) {
  Writer writer;
  for (const Value variable : variables()) {
    const graph::NodeData& node = graph::NodeOf(variable);
    writer.Add(VariableKey(node), *node.tensor);
  }
  for (const Value handle : Handles(*data_)) writer.AddResource(graph::NodeOf(handle), *ResourceOf(handle));
  writer.Save(file);
}

void Graph::Restore(const std::filesystem::path& file) {
  const Reader reader(file);
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const Value variable : variables()) {
    const graph::NodeData& node = graph::NodeOf(variable);
    copies.emplace_back(*node.tensor, reader.Variable(node));
  }
  RestoreResources(Handles(*data_), reader);
  for (auto& [variable, stored] : copies) {
    if (stored.size() > 0) std::memcpy(variable.data(), stored.data(), stored.bytes());
  }
}

}  // namespace walnut
