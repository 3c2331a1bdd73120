#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "binding.h"
#include "core/errors.h"

namespace walnut::python {
namespace {

using Numbers = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

struct NumberType {
  DType dtype;
  nb::dlpack::dtype numpy;
};

template <typename... T>
constexpr std::array<NumberType, sizeof...(T)> NumberTypes() {
  return {NumberType{DTypeOf<T>(), nb::dtype<T>()}...};
}

constexpr auto kNumberTypes = NumberTypes<bool, int8_t, int32_t, int64_t, float, double>();

template <typename Object = nb::object>
Object Checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal<Object>(made);
}

Tensor WrapNumbers(Numbers numbers) {
  const auto type = std::ranges::find(kNumberTypes, numbers.dtype(), &NumberType::numpy);
  if (type == kNumberTypes.end()) throw InvalidArgument("no tensor holds elements of this array's dtype");
  Shape shape(std::vector(numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim()));
  void* data = const_cast<void*>(numbers.data());  // The package lets no read-only array reach an updated input.
  return Tensor::Wrap(type->dtype, std::move(shape), data, std::make_shared<Numbers>(std::move(numbers)));
}

// Translates a format of Python's buffer protocol. One of another byte order or alignment has a prefix.
std::optional<DType> DTypeOfFormat(std::string_view format) {
  static_assert(sizeof(long) == sizeof(int64_t));  // NOLINT(google-runtime-int): it is the type of the format "l".
  constexpr std::string_view kLetters = "?bilfd";  // In the order of kNumberTypes.
  const size_t index = format.size() == 1 ? kLetters.find(format) : std::string_view::npos;
  return index < kNumberTypes.size() ? std::optional(kNumberTypes[index].dtype) : std::nullopt;
}

// Returns an owner that keeps `object` alive, and that any thread may drop.
std::shared_ptr<const void> OwnerOf(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            if (const nb::gil_scoped_acquire gil; gil) Py_DECREF(held);
          }};
}

Tensor CopyStrings(nb::handle array) {
  Tensor tensor(DType::kString, Shape(nb::cast<std::vector<int64_t>>(array.attr("shape"))));
  const nb::list elements(array.attr("ravel")().attr("tolist")());
  const std::span<std::string> strings = tensor.Flat<std::string>();
  for (size_t i = 0; i < strings.size(); ++i) strings[i] = ToText(elements[i]);
  return tensor;
}

nb::object StringsToArray(const Tensor& tensor) {
  nb::list elements;
  for (const std::string& text : tensor.Flat<std::string>()) elements.append(nb::bytes(text.data(), text.size()));
  return nb::module_::import_("numpy").attr("array")(elements, "O").attr("reshape")(ToSizes(tensor.shape()));
}

nb::object NumbersToArray(Tensor tensor) {
  const std::vector<size_t> sizes(tensor.shape().sizes().begin(), tensor.shape().sizes().end());
  const nb::dlpack::dtype dtype = std::ranges::find(kNumberTypes, tensor.dtype(), &NumberType::dtype)->numpy;
  void* data = tensor.data();
  const nb::capsule owner(new Tensor(std::move(tensor)),
                          [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return nb::ndarray<nb::numpy>(data, sizes.size(), sizes.data(), owner, nullptr, dtype).cast();
}

}  // namespace

std::optional<Tensor> WrapIfPlain(nb::handle array) {
  if (Py_TYPE(array.ptr())->tp_name != std::string_view("numpy.ndarray")) return std::nullopt;
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  // An array's memory stays where it is for as long as the array is referred to, so the buffer need not be held.
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&buffer, PyBuffer_Release);
  const std::optional<DType> dtype = DTypeOfFormat(buffer.format);
  if (!dtype) return std::nullopt;
  Shape shape(std::vector<int64_t>(buffer.shape, buffer.shape + buffer.ndim));
  return Tensor::Wrap(*dtype, std::move(shape), buffer.buf, OwnerOf(array));
}

Tensor ToTensor(nb::handle array) {
  if (std::optional<Tensor> plain = WrapIfPlain(array)) return std::move(*plain);
  if (nb::isinstance<ResourceHandle>(array)) return Tensor::Scalar(nb::cast<ResourceHandle>(array));
  const bool is_text = nb::cast<bool>(array.attr("dtype").attr("hasobject"));
  Tensor tensor = is_text ? CopyStrings(array) : WrapNumbers(nb::cast<Numbers>(array, /*convert=*/false));
  if (nb::hasattr(array, "lod")) tensor.set_lod(nb::cast<Lod>(array.attr("lod")));
  return tensor;
}

Array ToArray(Tensor tensor) {
  if (tensor.dtype() == DType::kResource)
    return nb::borrow<Array>(nb::cast(ResourceHandle(tensor.Item<ResourceHandle>())));
  const Lod lod = tensor.lod();
  nb::object array = tensor.dtype() == DType::kString ? StringsToArray(tensor) : NumbersToArray(std::move(tensor));
  if (!lod.empty()) array = nb::module_::import_("walnut").attr("LodArray")(array, lod);
  return nb::borrow<Array>(array);
}

Array ToArray(MatrixView<const float> matrix, nb::handle owner) {
  const auto rows = static_cast<size_t>(matrix.rows());
  const auto cols = static_cast<size_t>(matrix.cols());
  nb::ndarray<nb::numpy, const float> view(matrix.data(), {rows, cols}, owner, {matrix.stride(), 1});
  return nb::borrow<Array>(view.cast());
}

Shape ToShape(const Sizes& sizes) { return sizes ? Shape(*sizes) : Shape::Unknown(); }

Sizes ToSizes(const Shape& shape) {
  return shape.has_rank() ? Sizes(std::in_place, shape.sizes().begin(), shape.sizes().end()) : std::nullopt;
}

std::string ToText(nb::handle text) {
  PyObject* object = text.ptr();
  if (PyBytes_Check(object)) return {PyBytes_AS_STRING(object), static_cast<size_t>(PyBytes_GET_SIZE(object))};
  if (PyUnicode_Check(object) && PyUnicode_IS_ASCII(object)) return nb::cast<std::string>(text);
  PyObject* bytes = PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape");
  if (bytes == nullptr && PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) != 0) {  // Half of a pair, as in cut text.
    PyErr_Clear();
    bytes = PyUnicode_AsEncodedString(object, "utf-8", "surrogatepass");
  }
  return ToText(Checked(bytes));
}

std::vector<std::string> ToTexts(nb::handle texts) {
  std::vector<std::string> all;
  for (const nb::handle text : texts) all.push_back(ToText(text));
  return all;
}

nb::str ToStr(std::string_view text) {
  return Checked<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

Texts ToStrs(std::span<const std::string> texts) {
  Texts strs;
  for (const std::string& text : texts) strs.append(ToStr(text));
  return strs;
}

}  // namespace walnut::python
