// fc and fc_grad on oneDNN alone, in the layouts that they take. Outputs and primitives are made before the clock
// starts, and the faster of oneDNN's two ways to multiply counts.
#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <vector>

#include "contestant.h"

namespace walnut::bench {
namespace {

struct Operand {
  Tensor tensor;  // A matrix.
  bool transposed = false;

  int64_t rows() const { return tensor.shape()[transposed ? 1 : 0]; }
  int64_t cols() const { return tensor.shape()[transposed ? 0 : 1]; }
  int64_t stride() const { return tensor.shape()[1]; }
  char letter() const { return transposed ? 'T' : 'N'; }

  dnnl::memory Memory(const dnnl::engine& engine) {
    const auto layout = transposed ? dnnl::memory::format_tag::ba : dnnl::memory::format_tag::ab;
    return {{{rows(), cols()}, dnnl::memory::data_type::f32, layout}, engine, tensor.data()};
  }
};

// out = a b + bias, where the bias is [1, columns] or empty.
class Product {
 public:
  Product(const dnnl::engine& engine, Operand a, Operand b, Tensor bias = {})
      : a_(std::move(a)), b_(std::move(b)), bias_(std::move(bias)), out_(DType::kFloat32, {a_.rows(), b_.cols()}) {
    memories_ = {{DNNL_ARG_SRC, a_.Memory(engine)},
                 {DNNL_ARG_WEIGHTS, b_.Memory(engine)},
                 {DNNL_ARG_DST, Operand{out_}.Memory(engine)}};
    if (bias_.size() > 0) memories_[DNNL_ARG_BIAS] = Operand{bias_}.Memory(engine);
    const auto of = [&](int role) {
      return memories_.contains(role) ? memories_[role].get_desc() : dnnl::memory::desc();
    };
#if DNNL_VERSION_MAJOR >= 3
    matmul_ = dnnl::matmul({engine, of(DNNL_ARG_SRC), of(DNNL_ARG_WEIGHTS), of(DNNL_ARG_BIAS), of(DNNL_ARG_DST)});
#else
    const dnnl::matmul::desc matmul(of(DNNL_ARG_SRC), of(DNNL_ARG_WEIGHTS), of(DNNL_ARG_BIAS), of(DNNL_ARG_DST));
    matmul_ = dnnl::matmul(dnnl::matmul::primitive_desc(matmul, engine));
#endif
  }

  const Tensor& out() const { return out_; }

  void RunPrimitive(dnnl::stream& stream) const {
    matmul_.execute(stream, memories_);
    stream.wait();
  }

  void RunSgemm() {
    const MatrixView<float> out = out_.Matrix<float>();
    if (bias_.size() > 0) {
      for (int64_t row = 0; row < out.rows(); ++row) std::ranges::copy(bias_.Flat<float>(), out.Row(row).begin());
    }
    dnnl::sgemm(a_.letter(), b_.letter(), out.rows(), out.cols(), a_.cols(), 1, a_.tensor.Flat<float>().data(),
                a_.stride(), b_.tensor.Flat<float>().data(), b_.stride(), bias_.size() > 0 ? 1 : 0,
                out_.Flat<float>().data(), out.cols());
  }

 private:
  Operand a_;
  Operand b_;
  Tensor bias_;
  Tensor out_;
  std::unordered_map<int, dnnl::memory> memories_;
  dnnl::matmul matmul_;
};

}  // namespace

Result RunOneDnn(std::string_view job, const NamedTensors& inputs, double budget) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  Result result{};
  const auto add = [&](const char* name, Product&& product) {
    const double primitive = TypicalSeconds(budget / 2, [&] { product.RunPrimitive(stream); });
    const double sgemm = TypicalSeconds(budget / 2, [&] { product.RunSgemm(); });
    if (primitive < sgemm) product.RunPrimitive(stream);  // The output to compare is that of the way that counts.
    result.seconds += std::min(primitive, sgemm);
    result.outputs.emplace(name, product.out());
  };

  const Tensor &x = inputs.at("Input"), &w = inputs.at("W"), &bias = inputs.at("Bias");
  if (job == "fc") {
    add("Out", {engine, {x}, {w}, bias.Reshaped({1, bias.size()})});
    return result;
  }
  const Tensor& g = inputs.at("Out@GRAD");
  const int64_t batch = g.shape()[0];
  add("Input@GRAD", {engine, {g}, {w, /*transposed=*/true}});
  add("W@GRAD", {engine, {x, /*transposed=*/true}, {g}});
  add("Bias@GRAD", {engine, {Tensor::Of<float>({1, batch}, std::vector(batch, 1.0F))}, {g}});
  return result;
}

}  // namespace walnut::bench
