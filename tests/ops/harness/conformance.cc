#include "ops/harness/conformance.h"

#include <fstream>
#include <nlohmann/json.hpp>

namespace walnut::test {
namespace {

using Json = nlohmann::json;

template <typename T>
Tensor ParseElements(const Json& json) {
  Tensor tensor(DTypeOf<T>(), Shape(json.at("shape").get<std::vector<int64_t>>()));
  size_t index = 0;
  for (T& element : tensor.Flat<T>()) {
    const Json& item = json.at("data").at(index++);
    if constexpr (std::is_floating_point_v<T>) {
      element = static_cast<T>(item.is_string() ? std::stod(item.get<std::string>()) : item.get<double>());
    } else {
      element = item.get<T>();
    }
  }
  return tensor;
}

Tensor ParseTensor(const Json& json) {
  switch (ParseDType(json.at("dtype").get<std::string>())) {
    case DType::kBool:
      return ParseElements<bool>(json);
    case DType::kInt8:
      return ParseElements<int8_t>(json);
    case DType::kInt32:
      return ParseElements<int32_t>(json);
    case DType::kInt64:
      return ParseElements<int64_t>(json);
    case DType::kFloat32:
      return ParseElements<float>(json);
    case DType::kFloat64:
      return ParseElements<double>(json);
    default:
      return ParseElements<std::string>(json);
  }
}

Record ParseRecord(const Json& json) {
  Record record;
  for (const auto& [name, value] : json.items()) {
    if (value.is_boolean()) record.fields.emplace(name, value.get<bool>());
    if (value.is_number_integer()) record.fields.emplace(name, value.get<int64_t>());
    if (value.is_number_float()) record.fields.emplace(name, value.get<double>());
    if (value.is_string()) record.fields.emplace(name, value.get<std::string>());
    if (value.is_array() && (value.empty() || value[0].is_number())) {
      record.fields.emplace(name, Shape(value.get<std::vector<int64_t>>()));
    }
    if (value.contains("dtype")) record.tensors.emplace(name, ParseTensor(value));
    if (value.contains("handle")) record.handles.emplace(name, value.at("handle").get<std::string>());
  }
  return record;
}

Step ParseStep(const Json& json) {
  const auto member = [&](const char* name) { return json.contains(name) ? ParseRecord(json.at(name)) : Record(); };
  return {ParseRecord(json), member("attrs").fields, member("inputs"), member("outputs")};
}

}  // namespace

std::string Record::Text(std::string_view name) const {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : std::get<std::string>(found->second);
}

double Record::Number(std::string_view name) const {
  const AttrValue& value = fields.at(std::string(name));
  return std::holds_alternative<double>(value) ? std::get<double>(value)
                                               : static_cast<double>(std::get<int64_t>(value));
}

std::vector<Case> LoadCases(std::string_view file, std::string_view section) {
  const Json json = Json::parse(std::ifstream(std::string("tests/conformance/").append(file)));
  std::vector<Case> cases;
  for (const Json& item : json.at(std::string(section))) {
    Case& parsed = cases.emplace_back(Case{ParseRecord(item), item.at("name").get<std::string>()});
    if (item.contains("uses")) item.at("uses").get_to(parsed.uses);
    if (item.contains("files")) item.at("files").get_to(parsed.files);
    for (const Json& step : item.at("steps")) parsed.steps.push_back(ParseStep(step));
  }
  return cases;
}

}  // namespace walnut::test
