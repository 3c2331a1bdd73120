#include "formats/onnx.h"

#include <array>
#include <limits>
#include <protozero/pbf_writer.hpp>

#include "core/errors.h"
#include "core/memory.h"
#include "io/atomic_file.h"
#include "walnut/runtime.h"

namespace walnut::formats::onnx {
namespace {

using protozero::pbf_writer;

// The numbers of the fields and enumerators in onnx.proto.
enum ModelField : uint8_t { kIrVersion = 1, kProducer = 2, kProducerVersion = 3, kModelGraph = 7, kOperatorSet = 8 };
enum OperatorSetField : uint8_t { kSetDomain = 1, kSetVersion = 2 };
enum GraphField : uint8_t { kNode = 1, kGraphName = 2, kInitializer = 5, kGraphInput = 11, kGraphOutput = 12 };
enum NodeField : uint8_t { kNodeInput = 1, kNodeOutput = 2, kOperator = 4, kAttribute = 5, kNodeDomain = 7 };
enum TensorField : uint8_t { kDims = 1, kDataType = 2, kStringData = 6, kTensorName = 8, kRawData = 9 };
enum ValueInfoField : uint8_t { kValueName = 1, kValueType = 2 };
enum TypeField : uint8_t { kTensorType = 1, kElementType = 1, kShape = 2, kDim = 1, kDimValue = 1 };
enum AttributeField : uint8_t { kName = 1, kF = 2, kI = 3, kS = 4, kG = 6, kInts = 8, kStrings = 9, kType = 20 };
enum AttributeType : uint8_t { kIsFloat = 1, kIsInt = 2, kIsString = 3, kIsGraph = 5, kIsInts = 7, kIsStrings = 8 };

constexpr const char* kMlDomain = "ai.onnx.ml";

int32_t ElementType(DType dtype) {
  constexpr std::array kByDType = {9, 3, 6, 7, 1, 11, 8};
  if (dtype == DType::kResource) throw Unimplemented("ONNX has no tensor of table handles");
  return kByDType.at(static_cast<size_t>(dtype));
}

// Protocol Buffers cannot parse a longer message.
void RequireRoom(size_t bytes) {
  if (bytes <= std::numeric_limits<int32_t>::max()) return;
  throw ResourceExhausted("an ONNX file holds at most 2 GB, and this one needs {} or more",
                          FormatBytes(static_cast<double>(bytes)));
}

// An unknown size is a dimension with nothing set. A nested writer would drop such an empty message.
std::string ShapeMessage(const Shape& shape) {
  std::string bytes;
  for (const int64_t size : shape.sizes()) {
    std::string dimension;
    if (size != kUnknown) pbf_writer(dimension).add_int64(kDimValue, size);
    pbf_writer(bytes).add_message(kDim, dimension);
  }
  return bytes;
}

std::string ValueInfo(const Id& name, DType dtype, const Shape& shape) {
  std::string tensor_type, type, info;
  pbf_writer(tensor_type).add_int32(kElementType, ElementType(dtype));
  if (shape.has_rank()) pbf_writer(tensor_type).add_message(kShape, ShapeMessage(shape));
  pbf_writer(type).add_message(kTensorType, tensor_type);
  pbf_writer(info).add_string(kValueName, name);
  pbf_writer(info).add_message(kValueType, type);
  return info;
}

// Every graph must have a name.
void AddGraph(pbf_writer& message, uint8_t field, const Builder& graph) {
  std::string name;
  pbf_writer(name).add_string(kGraphName, "walnut");
  message.add_bytes_vectored(field, graph.bytes(), name);
}

struct AttributeWriter {
  void operator()(int64_t number) { Typed(kIsInt).add_int64(kI, number); }
  void operator()(float number) { Typed(kIsFloat).add_float(kF, number); }
  void operator()(const std::string& text) { Typed(kIsString).add_bytes(kS, text); }
  void operator()(const Builder* graph) { AddGraph(Typed(kIsGraph), kG, *graph); }
  void operator()(const Tensor& list) {
    if (list.dtype() == DType::kString) {
      Typed(kIsStrings);
      for (const std::string& text : list.Flat<std::string>()) message.add_bytes(kStrings, text);
    } else {
      Typed(kIsInts);
      for (const int64_t number : list.Flat<int64_t>()) message.add_int64(kInts, number);
    }
  }

  pbf_writer& Typed(AttributeType type) {
    message.add_enum(kType, type);
    return message;
  }

  pbf_writer message;
};

void AddOperatorSet(pbf_writer& model, const char* domain, int64_t version) {
  pbf_writer set(model, kOperatorSet);
  set.add_string(kSetDomain, domain);
  set.add_int64(kSetVersion, version);
}

}  // namespace

Tensor List(const std::vector<int64_t>& elements) { return Tensor::Of<int64_t>({std::ssize(elements)}, elements); }

Builder Builder::Subgraph() const {
  Builder body;
  body.names_ = names_;
  return body;
}

Id Builder::Claim(const std::string& name) {
  const Id id = name.empty() ? fmt::format("walnut/{}", names_->size()) : name;
  if (!names_->insert(id).second) throw InvalidArgument("two tensors of the ONNX model are named {}", Quoted(id));
  return id;
}

Id Builder::Input(const std::string& name, DType dtype, const Shape& shape) {
  const Id id = Claim(name);
  pbf_writer(graph_).add_message(kGraphInput, ValueInfo(id, dtype, shape));
  return id;
}

void Builder::Output(const std::string& name, const Id& tensor, DType dtype, const Shape& shape) {
  const Id id = name == tensor ? name : Claim(name);
  if (id != tensor) AddNode("Identity", {tensor}, {id}, {});
  pbf_writer(graph_).add_message(kGraphOutput, ValueInfo(id, dtype, shape));
}

Id Builder::Constant(const Tensor& tensor) {
  const int32_t type = ElementType(tensor.dtype());
  RequireRoom(graph_.size() + (IsPlain(tensor.dtype()) ? tensor.bytes() : 0));
  const Id id = Claim("");
  pbf_writer graph(graph_);
  pbf_writer message(graph, kInitializer);
  message.add_string(kTensorName, id);
  message.add_int32(kDataType, type);
  for (const int64_t size : tensor.shape().sizes()) message.add_int64(kDims, size);
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.Flat<std::string>()) message.add_bytes(kStringData, text);
  } else if (tensor.size() > 0) {
    message.add_bytes(kRawData, static_cast<const char*>(tensor.data()), tensor.bytes());
  }
  return id;
}

Id Builder::Ints(const std::vector<int64_t>& list) { return Constant(List(list)); }

void Builder::AddNode(std::string_view type, const std::vector<Id>& inputs, const std::vector<Id>& outputs,
                      const Attributes& attributes) {
  pbf_writer graph(graph_);
  pbf_writer node(graph, kNode);
  node.add_string(kOperator, type.data(), type.size());
  if (type == "LabelEncoder") node.add_string(kNodeDomain, kMlDomain);
  for (const Id& input : inputs) node.add_string(kNodeInput, input);
  for (const Id& output : outputs) node.add_string(kNodeOutput, output);
  for (const auto& [name, value] : attributes) {
    AttributeWriter attribute = {{node, kAttribute}};
    attribute.message.add_string(kName, name);
    std::visit(attribute, value);
  }
}

std::vector<Id> Builder::AddWithOutputs(int outputs, std::string_view type, const std::vector<Id>& inputs,
                                        const Attributes& attributes) {
  std::vector<Id> ids(outputs);
  for (Id& id : ids) id = Claim("");
  AddNode(type, inputs, ids, attributes);
  return ids;
}

Id Builder::Add(std::string_view type, const std::vector<Id>& inputs, const Attributes& attributes) {
  return AddWithOutputs(1, type, inputs, attributes)[0];
}

Id Builder::Cast(const Id& tensor, DType dtype) { return Add("Cast", {tensor}, {{"to", int64_t{ElementType(dtype)}}}); }

void Builder::Save(const std::filesystem::path& file) const {
  constexpr size_t kPreambleBytes = 256;
  RequireRoom(graph_.size() + kPreambleBytes);
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(kIrVersion, 8);
  model.add_string(kProducer, "Walnut");
  model.add_string(kProducerVersion, std::string(Version()));
  AddOperatorSet(model, "", 17);
  AddOperatorSet(model, kMlDomain, 2);
  AddGraph(model, kModelGraph, *this);

  io::AtomicFile out(file);
  out.Write(bytes);
  out.Commit();
}

}  // namespace walnut::formats::onnx
