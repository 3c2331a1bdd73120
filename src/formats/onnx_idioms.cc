#include "formats/onnx_idioms.h"

#include <algorithm>
#include <numeric>

namespace walnut::formats::onnx {

Id SizeOfAxis(Builder& onnx, const Id& tensor, int64_t axis) {
  return onnx.Add("Gather", {onnx.Add("Shape", {tensor}), onnx.Int(axis)});
}

Id Rows(Builder& onnx, const Id& tensor, int64_t begin, int64_t end) {
  return onnx.Add("Slice", {tensor, onnx.Ints({begin}), onnx.Ints({end})});
}

Id Unsqueeze(Builder& onnx, const Id& tensor, const std::vector<int64_t>& axes) {
  return axes.empty() ? tensor : onnx.Add("Unsqueeze", {tensor, onnx.Ints(axes)});
}

Id PositionsOfKeys(Builder& onnx, const Id& keys, const Tensor& known) {
  // LabelEncoder needs at least one key, and takes no int32.
  if (known.size() == 0) return onnx.Add("Expand", {onnx.Int(0), onnx.Add("Shape", {keys})});
  Tensor listed = known;
  if (known.dtype() == DType::kInt32) {
    listed = Tensor(DType::kInt64, known.shape());
    std::ranges::copy(known.Flat<int32_t>(), listed.Flat<int64_t>().begin());
  }
  Tensor positions(DType::kInt64, known.shape());
  std::iota(positions.Flat<int64_t>().begin(), positions.Flat<int64_t>().end(), 0);
  return onnx.Add("LabelEncoder", {known.dtype() == DType::kInt32 ? onnx.Cast(keys, DType::kInt64) : keys},
                  {{known.dtype() == DType::kString ? "keys_strings" : "keys_int64s", listed},
                   {"values_int64s", positions},
                   {"default_int64", known.size()}});
}

// A row's sequence is the number of sequences that end at or before it. Counting the first offset as an end too, and
// starting from -1, leaves no tensor empty.
Id SequenceOfEachRow(Builder& onnx, const Id& offsets) {
  const Id length = onnx.Add("Add", {Rows(onnx, offsets, -1, kToTheEnd), onnx.Int(1)});
  const Id zeros = onnx.Add("Expand", {onnx.Int(0), length});
  const Id ones = onnx.Add("Expand", {onnx.Int(1), onnx.Add("Shape", {offsets})});
  const Id ends = onnx.Add("ScatterElements", {zeros, offsets, ones}, {{"reduction", "add"}});
  return onnx.Add("Sub", {onnx.Add("CumSum", {ends, onnx.Int(0)}), onnx.Int(1)});
}

Id WithSpareRow(Builder& onnx, const Id& tensor, int64_t rank) {
  std::vector<int64_t> pads(2 * rank);
  pads[rank] = 1;
  return onnx.Add("Pad", {tensor, onnx.Ints(pads)});
}

}  // namespace walnut::formats::onnx
