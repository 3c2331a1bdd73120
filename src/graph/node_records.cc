#include "graph/node_records.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>

namespace walnut::graph {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;
using enum protozero::pbf_wire_type;

// Stored files depend on these numbers, and on those of NodeKind.
enum GraphField : uint8_t { kNodeField = 1 };
enum NodeField : uint8_t { kKindField = 1, kNameField, kTypeField, kShapeField, kLodField, kAttrField, kOperandField };
enum AttrField : uint8_t { kAttrName = 1, kAttrBool, kAttrInt, kAttrFloat, kAttrString, kAttrDType, kAttrShape };
enum OperandField : uint8_t { kOperandInput = 1, kOperandNode, kOperandOutput };
enum SizesField : uint8_t { kSizeField = 1, kUnknownRankField };

std::string EncodeSizes(std::span<const int64_t> sizes, bool has_rank = true) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const int64_t size : sizes) message.add_sint64(kSizeField, size);
  if (!has_rank) message.add_bool(kUnknownRankField, true);
  return bytes;
}

std::string EncodeShape(const Shape& shape) { return EncodeSizes(shape.sizes(), shape.has_rank()); }

struct AttrEncoder {
  void operator()(bool flag) { message.add_bool(kAttrBool, flag); }
  void operator()(int64_t number) { message.add_sint64(kAttrInt, number); }
  void operator()(double number) { message.add_double(kAttrFloat, number); }
  void operator()(const std::string& text) { message.add_bytes(kAttrString, text); }
  void operator()(DType dtype) { message.add_string(kAttrDType, std::string(Name(dtype))); }
  void operator()(const Shape& shape) { message.add_message(kAttrShape, EncodeShape(shape)); }

  pbf_writer message;
};

void EncodeNode(const NodeRecord& node, pbf_writer message) {
  message.add_uint64(kKindField, static_cast<uint64_t>(node.kind));
  message.add_bytes(kNameField, node.name);
  if (!node.type.empty()) message.add_bytes(kTypeField, node.type);
  if (node.kind == NodeKind::kInput) message.add_message(kShapeField, EncodeShape(node.shape));
  for (const std::vector<int64_t>& level : node.lod) message.add_message(kLodField, EncodeSizes(level));
  for (const auto& [name, value] : node.attrs) {
    AttrEncoder attr = {{message, kAttrField}};
    attr.message.add_bytes(kAttrName, name);
    std::visit(attr, value);
  }
  for (const auto& [input, position, output] : node.operands) {
    pbf_writer operand(message, kOperandField);
    operand.add_bytes(kOperandInput, input);
    operand.add_uint64(kOperandNode, position);
    operand.add_bytes(kOperandOutput, output);
  }
}

// Returns whether the reader stands at this field, with the wire type that the schema gives it.
bool IsAt(const pbf_reader& message, uint8_t field, protozero::pbf_wire_type type = length_delimited) {
  return message.tag() == field && message.wire_type() == type;
}

// A field that this release does not know could change what a node computes, so it is not skipped.
Error UnknownField(const pbf_reader& message) { return InvalidArgument("there is no such field {}", message.tag()); }

Shape DecodeShape(pbf_reader message) {
  std::vector<int64_t> sizes;
  bool has_rank = true;
  while (message.next()) {
    if (IsAt(message, kSizeField, varint)) {
      sizes.push_back(message.get_sint64());
    } else if (IsAt(message, kUnknownRankField, varint)) {
      has_rank = message.get_uint64() == 0;
    } else {
      throw UnknownField(message);
    }
  }
  return has_rank ? Shape(std::move(sizes)) : Shape::Unknown();
}

AttrValue DecodeAttrValue(pbf_reader& message) {
  if (IsAt(message, kAttrBool, varint)) return message.get_uint64() != 0;
  if (IsAt(message, kAttrInt, varint)) return message.get_sint64();
  if (IsAt(message, kAttrFloat, fixed64)) return message.get_double();
  if (IsAt(message, kAttrString)) return message.get_bytes();
  if (IsAt(message, kAttrDType)) return ParseDType(message.get_string());
  if (IsAt(message, kAttrShape)) return DecodeShape(message.get_message());
  throw UnknownField(message);
}

void DecodeAttr(pbf_reader message, Attrs& attrs) {
  std::string name;
  std::optional<AttrValue> value;
  while (message.next()) {
    if (IsAt(message, kAttrName)) {
      name = message.get_bytes();
    } else {
      value = DecodeAttrValue(message);
    }
  }
  if (!value || !attrs.emplace(name, *value).second) {
    throw InvalidArgument("expected one value for the attribute {}", Quoted(name));
  }
}

OperandRecord DecodeOperand(pbf_reader message) {
  OperandRecord operand;
  while (message.next()) {
    if (IsAt(message, kOperandInput)) {
      operand.input = message.get_bytes();
    } else if (IsAt(message, kOperandNode, varint)) {
      operand.node = message.get_uint64();
    } else if (IsAt(message, kOperandOutput)) {
      operand.output = message.get_bytes();
    } else {
      throw UnknownField(message);
    }
  }
  if (operand.input.empty()) throw InvalidArgument("an operand belongs to no input");
  return operand;
}

NodeKind KindOfNumber(uint64_t number) {
  if (number > static_cast<uint64_t>(NodeKind::kOperator)) throw InvalidArgument("no node has the kind {}", number);
  return static_cast<NodeKind>(number);
}

NodeRecord DecodeNode(pbf_reader message) {
  NodeRecord node;
  while (message.next()) {
    if (IsAt(message, kKindField, varint)) {
      node.kind = KindOfNumber(message.get_uint64());
    } else if (IsAt(message, kNameField)) {
      node.name = message.get_bytes();
    } else if (IsAt(message, kTypeField)) {
      node.type = message.get_bytes();
    } else if (IsAt(message, kShapeField)) {
      node.shape = DecodeShape(message.get_message());
    } else if (IsAt(message, kLodField)) {
      const Shape level = DecodeShape(message.get_message());
      node.lod.emplace_back(level.sizes().begin(), level.sizes().end());
    } else if (IsAt(message, kAttrField)) {
      DecodeAttr(message.get_message(), node.attrs);
    } else if (IsAt(message, kOperandField)) {
      node.operands.push_back(DecodeOperand(message.get_message()));
    } else {
      throw UnknownField(message);
    }
  }
  return node;
}

}  // namespace

std::string EncodeNodes(const std::vector<NodeRecord>& nodes) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const NodeRecord& node : nodes) EncodeNode(node, {message, kNodeField});
  return bytes;
}

void DecodeNodes(std::string_view bytes, FunctionRef<void(const NodeRecord&)> use) {
  try {
    for (pbf_reader message(bytes.data(), bytes.size()); message.next();) {
      if (!IsAt(message, kNodeField)) throw UnknownField(message);
      use(DecodeNode(message.get_message()));
    }
  } catch (const protozero::exception& error) {
    throw InvalidArgument("{}", error.what());
  }
}

}  // namespace walnut::graph
