#include "io/safetensors_header.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/errors.h"

namespace walnut::io {
namespace {

using Json = nlohmann::json;

std::string JsonString(std::string_view text) {
  try {
    return Json(text).dump();
  } catch (const Json::exception&) {
    throw InvalidArgument("cannot store the name {}, which is not UTF-8", Quoted(text));
  }
}

std::string JsonList(const std::vector<int64_t>& numbers) { return Json(numbers).dump(); }

// A number that is not a whole int64 comes back negative.
std::vector<int64_t> Sizes(const Json& list) {
  std::vector<int64_t> sizes;
  for (const Json& size : list.get_ref<const Json::array_t&>()) {
    sizes.push_back(size.is_number_integer() ? size.get<int64_t>() : -1);
  }
  return sizes;
}

SafetensorsHeader FromJson(const Json& json) {
  SafetensorsHeader header;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (name == "__metadata__") {
      for (const auto& [key, text] : value.get_ref<const Json::object_t&>()) text.get_to(header.metadata[key]);
      continue;
    }
    std::vector<int64_t> range = Sizes(value.at("data_offsets"));
    if (range.size() != 2) range = {-1, -1};
    header.entries.push_back(
        {name, value.at("dtype").get<std::string>(), Sizes(value.at("shape")), range[0], range[1]});
  }
  std::ranges::sort(header.entries, {}, [](const HeaderEntry& entry) { return std::tie(entry.begin, entry.end); });
  return header;
}

}  // namespace

std::optional<int64_t> BytesOfShape(std::string_view type, const std::vector<int64_t>& shape) {
  static const std::map<std::string_view, int64_t> kElementBytes = {{"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"U16", 2},
                                                                    {"I16", 2},  {"U32", 4}, {"I32", 4}, {"F32", 4},
                                                                    {"U64", 8},  {"I64", 8}, {"F64", 8}};
  const auto found = kElementBytes.find(type);
  if (found == kElementBytes.end()) return std::nullopt;
  int64_t bytes = found->second;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return bytes;
}

std::string HeaderStart(std::string_view format_name) {
  return R"({"__metadata__":{"format":)" + JsonString(format_name);
}

std::string ToJson(const SafetensorsHeader& header) {
  std::string json = HeaderStart(header.metadata.at("format"));
  for (const auto& [key, value] : header.metadata) {
    if (key != "format") json += fmt::format(",{}:{}", JsonString(key), JsonString(value));
  }
  json += '}';
  for (const HeaderEntry& entry : header.entries) {
    json += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", JsonString(entry.name), entry.type,
                        JsonList(entry.shape), entry.begin, entry.end);
  }
  return json + '}';
}

std::optional<SafetensorsHeader> ParseHeader(std::string_view json) {
  SafetensorsHeader header;
  try {
    header = FromJson(Json::parse(json));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  int64_t position = 0;
  for (const HeaderEntry& entry : header.entries) {
    if (entry.begin != position || entry.end < entry.begin) return std::nullopt;
    if (BytesOfShape(entry.type, entry.shape) != entry.end - entry.begin) return std::nullopt;
    position = entry.end;
  }
  return header;
}

}  // namespace walnut::io
