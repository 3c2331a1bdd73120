#include "graph/tensor_file.h"

#include <algorithm>
#include <array>

#include "core/errors.h"

namespace walnut::graph {
namespace {

// The plain dtypes, in the order of the enumerators.
constexpr std::array kStoredTypes = {io::StoredType<bool>(),    io::StoredType<int8_t>(), io::StoredType<int32_t>(),
                                     io::StoredType<int64_t>(), io::StoredType<float>(),  io::StoredType<double>()};

std::string TextKey(std::string_view key) { return fmt::format("text/{}", key); }

Tensor ReadNumbers(const io::SafetensorsReader& file, const std::string& key) {
  const io::StoredTensor& stored = file.Find(key);
  const auto* const type = std::ranges::find(kStoredTypes, stored.type);
  if (type == kStoredTypes.end()) throw file.Damaged(Quoted(key) + " has a type that no tensor has");
  if (*type == io::StoredType<bool>() && stored.bytes.find_first_not_of("\0\1", 0, 2) != std::string_view::npos) {
    throw file.Damaged(Quoted(key) + " has a bool that is neither 0 nor 1");
  }
  return Tensor::Wrap(static_cast<DType>(type - kStoredTypes.begin()), Shape(stored.shape),
                      const_cast<char*>(stored.bytes.data()), nullptr);
}

Tensor ReadStrings(const io::SafetensorsReader& file, const std::string& key) {
  std::string_view text = file.Find(TextKey(key)).bytes;
  const auto lengths = file.Array<int64_t>(key);
  Tensor strings(DType::kString, Shape(file.Find(key).shape));
  auto element = strings.Flat<std::string>().begin();
  for (const int64_t length : lengths) {
    if (length < 0 || length > std::ssize(text)) throw file.Damaged(Quoted(key) + " runs past its text");
    *element++ = text.substr(0, length);
    text.remove_prefix(length);
  }
  return strings;
}

}  // namespace

std::string PercentEncoded(std::string_view name, std::string_view reserved) {
  std::string encoded;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte >= ' ' && byte <= '~' && reserved.find(letter) == std::string_view::npos;
    encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

void TensorWriter::Add(const std::string& key, const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return AddStrings(key, tensor);
  if (!IsPlain(tensor.dtype())) throw InvalidArgument("a file cannot hold the handles in {}", Quoted(key));
  const std::span sizes = tensor.shape().sizes();
  file_.Add(key, {std::string(kStoredTypes[static_cast<size_t>(tensor.dtype())]),
                  {sizes.begin(), sizes.end()},
                  {static_cast<const char*>(tensor.data()), tensor.bytes()}});
  tensors_.push_back(tensor);
}

void TensorWriter::AddStrings(const std::string& key, const Tensor& tensor) {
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

Tensor ReadTensor(const io::SafetensorsReader& file, const std::string& key) {
  return file.tensors().contains(TextKey(key)) ? ReadStrings(file, key) : ReadNumbers(file, key);
}

}  // namespace walnut::graph
