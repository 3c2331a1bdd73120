#include "ops/fc/onednn.h"

#include "core/errors.h"

#ifdef WALNUT_WITH_ONEDNN
#include <dnnl.h>

#include "core/arithmetic.h"
#include "kernels/parallel_matmul.h"

// Weak, so that they find whichever OpenMP library oneDNN brings, and are null if it brings none.
extern "C" {
[[gnu::weak]] int omp_get_max_threads();
[[gnu::weak]] void omp_set_num_threads(int threads);
}

namespace walnut::ops {
namespace {

// Keeps oneDNN on the calling thread. Its own threads would ignore RunScope, sum in an order that depends on their
// number, and hang in a forked process.
class WithoutOpenMp {
 public:
  WithoutOpenMp() {
    if (omp_set_num_threads == nullptr) return;
    previous_ = omp_get_max_threads();
    omp_set_num_threads(1);
  }
  ~WithoutOpenMp() {
    if (previous_ > 0) omp_set_num_threads(previous_);
  }
  WithoutOpenMp(const WithoutOpenMp&) = delete;
  WithoutOpenMp& operator=(const WithoutOpenMp&) = delete;

 private:
  int previous_ = 0;
};

void Gemm(kernels::Operand<float> a, kernels::Operand<float> b, MatrixView<float> out, kernels::Write write) {
  const WithoutOpenMp serial;
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed() ? 'T' : 'N', b.transposed() ? 'T' : 'N', out.rows(), out.cols(), a.cols(), 1,
                 a.stored().data(), a.stored().stride(), b.stored().data(), b.stored().stride(),
                 write == kernels::Write::kAccumulate ? 1 : 0, out.data(), out.stride());
  if (status == dnnl_out_of_memory) throw ResourceExhausted("oneDNN ran out of memory");
  if (status != dnnl_success) {
    throw Unimplemented("oneDNN failed with status {}; set use_mkldnn to false", static_cast<int>(status));
  }
}

}  // namespace

bool HasOneDnn() { return true; }

void OneDnnMatMul(kernels::Operand<float> a, kernels::Operand<float> b, MatrixView<float> out,
                  std::span<const float> bias) {
  if (a.cols() == 0) return kernels::ParallelMatMul(a, b, out, bias);  // oneDNN refuses a stride of zero.
  // How oneDNN sums depends on the sizes that it is given, so the blocks must not follow the number of threads.
  constexpr int64_t kBlock = 512;
  kernels::MultiplyInBlocks(Gemm, {CeilDiv(out.rows(), kBlock), CeilDiv(out.cols(), kBlock)}, a, b, out, bias);
}

}  // namespace walnut::ops
#else
namespace walnut::ops {

bool HasOneDnn() { return false; }

void OneDnnMatMul(kernels::Operand<float>, kernels::Operand<float>, MatrixView<float>, std::span<const float>) {
  throw Unimplemented("this build of Walnut has no oneDNN");
}

}  // namespace walnut::ops
#endif
