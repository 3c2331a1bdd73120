#include "walnut/rnn.h"

#include "binding.h"

namespace walnut::python {
namespace {

// Each matrix comes with its scale, which means nothing for float32. The package has checked the ranks.
using Weights = std::tuple<Array, float>;

RnnCell MakeCell(const Weights& input, const Weights& aux, const Weights& recurrent, const Array& bias_array,
                 std::string_view activation_name, bool quantize) {
  const Activation activation = ParseActivation(activation_name);
  const Tensor wx = ToTensor(std::get<0>(input));
  const Tensor wa = ToTensor(std::get<0>(aux));
  const Tensor wh = ToTensor(std::get<0>(recurrent));
  const Tensor bias = ToTensor(bias_array);
  if (wx.dtype() == DType::kInt8) {
    const HybridRnnWeights weights{{wx.Matrix<int8_t>(), std::get<1>(input)},
                                   {wa.Matrix<int8_t>(), std::get<1>(aux)},
                                   {wh.Matrix<int8_t>(), std::get<1>(recurrent)},
                                   bias.Flat<float>()};
    return {weights, activation};
  }
  const RnnWeights weights{wx.Matrix<float>(), wa.Matrix<float>(), wh.Matrix<float>(), bias.Flat<float>()};
  return quantize ? RnnCell::Quantized(weights, activation) : RnnCell(weights, activation);
}

Array Step(const RnnCell& cell, const Array& input_array, const Array& aux_array, const Array& state_array) {
  const Tensor input = ToTensor(input_array);
  const Tensor aux = ToTensor(aux_array);
  Tensor state = ToTensor(state_array).Clone();
  Tensor output = Tensor::Uninitialized(DType::kFloat32, state.shape());
  WithoutGil([&] { cell.Step(input.Flat<float>(), aux.Flat<float>(), state.Flat<float>(), output.Flat<float>()); });
  return ToArray(std::move(output));
}

std::tuple<Array, float> Quantize(const Array& array) {
  const Tensor weights = ToTensor(array);
  Tensor quantized = Tensor::Uninitialized(DType::kInt8, weights.shape());
  const float scale = QuantizeWeights(weights.Flat<float>(), quantized.Flat<int8_t>());
  return {ToArray(std::move(quantized)), scale};
}

}  // namespace

void BindRnn(nb::module_& module) {
  nb::class_<RnnCell>(module, "RnnCell")
      .def_prop_ro("input_size", &RnnCell::input_size)
      .def_prop_ro("aux_input_size", &RnnCell::aux_input_size)
      .def_prop_ro("num_units", &RnnCell::num_units)
      .def("step", Step);
  module.def("rnn_cell", MakeCell);
  module.def("quantize_weights", Quantize);
}

}  // namespace walnut::python
