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

Array NextState(const RnnCell& cell, const Tensor& input, std::span<const float> aux, const Tensor& given_state) {
  Tensor state = given_state.Clone();
  Tensor output = Tensor::Uninitialized(DType::kFloat32, state.shape());
  WithoutGil([&] { cell.Step(input.Flat<float>(), aux, state.Flat<float>(), output.Flat<float>()); });
  return ToArray(std::move(output));
}

Array Step(const RnnCell& cell, const Array& input, const Array& aux_array, const Array& state) {
  const Tensor aux = ToTensor(aux_array);
  return NextState(cell, ToTensor(input), aux.Flat<float>(), ToTensor(state));
}

std::optional<Array> StepIfPlain(const RnnCell& cell, nb::handle input_array, nb::handle aux_array,
                                 nb::handle state_array) {
  const std::optional<Tensor> input = WrapIfPlain(input_array);
  const std::optional<Tensor> aux = WrapIfPlain(aux_array);
  const std::optional<Tensor> state = WrapIfPlain(state_array);
  const auto has_width = [&](const std::optional<Tensor>& rows, int64_t width) {
    return rows && rows->dtype() == DType::kFloat32 && rows->rank() == 2 && rows->shape()[0] == input->shape()[0] &&
           rows->shape()[1] == width;
  };
  if (!has_width(input, cell.input_size()) || !has_width(state, cell.num_units())) return std::nullopt;
  if (aux_array.is_none() ? cell.aux_input_size() > 0 : !has_width(aux, cell.aux_input_size())) return std::nullopt;
  return NextState(cell, *input, aux ? aux->Flat<float>() : std::span<const float>(), *state);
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
      .def("step", Step)
      .def("step_if_plain", StepIfPlain, nb::arg("input").none(), nb::arg("aux").none(), nb::arg("state").none());
  module.def("rnn_cell", MakeCell);
  module.def("quantize_weights", Quantize);
}

}  // namespace walnut::python
