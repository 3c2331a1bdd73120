// Helpers that the sources of walnut._native share. The module is private and only forwards calls. The Python package
// checks and converts the arguments first, and has the names, types and docstrings that users see. That takes longer
// than a small call, so a function named "..._if_plain" skips it, and returns None if any argument needs it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gil.h"
#include "walnut/runtime.h"
#include "walnut/tensor.h"

namespace walnut::python {

namespace nb = nanobind;

void BindOperators(nb::module_& module);
void BindGraph(nb::module_& module);
void BindTable(nb::module_& module);
void BindRnn(nb::module_& module);
void BindWalsModel(nb::module_& module);
void BindFactors(nb::module_& module);
void BindModel(nb::module_& module);
void BindOptions(nb::module_& module);
void BindJobs(nb::module_& module);
void BindTypedReader(nb::module_& module);

// Returns options under which Ctrl-C stops the work. `progress` is None or a callable that takes (stage, done, total).
// It must outlive the options.
RunOptions Interruptible(int threads = 0, nb::handle progress = nb::none());

// Runs `work` with the GIL released, so `work` must not touch a Python object.
template <typename Work>
auto WithoutGil(const Work& work, RunOptions options = Interruptible()) {
  const RunScope scope(std::move(options));
  const GilReleased released;
  return work();
}

// A contiguous, aligned NumPy array of numbers, or of bytes or str objects; or a Handle.
class Array : public nb::object {
  static bool Accepts(PyObject*) { return true; }
  NB_OBJECT_DEFAULT(Array, object, "numpy.typing.NDArray[typing.Any]", Accepts)
};

// These convert between arrays and tensors. Numeric data is shared, and keeps its owner alive. Strings are copied.
Tensor ToTensor(nb::handle array);
Array ToArray(Tensor tensor);

// Returns a tensor on the memory of a plain array: exactly a numpy.ndarray, of numbers that a tensor can hold, and
// contiguous and aligned. The package would pass such an array on unchanged. Anything else gives nullopt.
std::optional<Tensor> WrapIfPlain(nb::handle array);

// Returns a read-only view of memory that `owner` keeps alive.
Array ToArray(MatrixView<const float> matrix, nb::handle owner);

template <typename T>
Array ToArray(const std::vector<T>& elements) {
  return ToArray(Tensor::Of<T>({std::ssize(elements)}, elements));
}

// A shape as Python sees it. None stands for an unknown rank, and -1 for an unknown size.
using Sizes = std::optional<std::vector<int64_t>>;
Shape ToShape(const Sizes& sizes);
Sizes ToSizes(const Shape& shape);

// These convert between Python's str or bytes and std::string. Bytes that are not UTF-8 survive as surrogate escapes.
std::string ToText(nb::handle text);
std::vector<std::string> ToTexts(nb::handle texts);
nb::str ToStr(std::string_view text);

using Texts = nb::typed<nb::list, nb::str>;
Texts ToStrs(std::span<const std::string> texts);

}  // namespace walnut::python
