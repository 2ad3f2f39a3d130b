// gemm_speed THREADS bf16|fp32: prints the best FLOP/s that Drover's GEMM, and oneDNN's with packed
// weights, each reach on a [2048, 768] by [768, 3072] multiplication.
#include <omp.h>

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>

#include "absl/log/check.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "common/clock.h"
#include "common/random.h"
#include "trainer/kernels/gemm/gemm.h"

namespace drover {
namespace {

using Memory = dnnl::memory;

constexpr int64_t kRows = 2048;
constexpr int64_t kDepth = 768;
constexpr int64_t kColumns = 3072;

MatrixView ViewOf(const Memory& matrix) {
  const Memory::dims sizes = matrix.get_desc().get_dims();
  const bool bf16 = matrix.get_desc().get_data_type() == Memory::data_type::bf16;
  return {matrix.get_data_handle(), bf16 ? Element::kBf16 : Element::kFp32, sizes[0], sizes[1],
          sizes[1]};
}

void Run(int threads, bool bf16) {
  omp_set_num_threads(threads);  // oneDNN takes its thread count from OpenMP.
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const auto type = bf16 ? Memory::data_type::bf16 : Memory::data_type::f32;
  Random random(1);
  const auto noise = [&](int64_t rows, int64_t columns) {
    Memory matrix({{rows, columns}, type, Memory::format_tag::ab}, engine);
    std::vector<float> values(columns);
    for (float& value : values) value = static_cast<float>(random.Unit() - 0.5);
    for (int64_t row = 0; row < rows; ++row) ViewOf(matrix).Write(row, values);
    return matrix;
  };
  const Memory x = noise(kRows, kDepth);
  const Memory y = noise(kRows, kColumns);
  Memory weights = noise(kDepth, kColumns);

  // `plan` is empty, and oneDNN is not timed, if bf16 is asked of a processor without it.
  const dnnl::matmul::primitive_desc plan(engine, x.get_desc(),
                                          {{kDepth, kColumns}, type, Memory::format_tag::any},
                                          y.get_desc(), {}, /*allow_empty=*/true);
  Memory packed = plan ? Memory(plan.weights_desc(), engine) : weights;
  const dnnl::matmul gemm = plan ? dnnl::matmul(plan) : dnnl::matmul();
  if (plan) dnnl::reorder(weights, packed).execute(stream, weights, packed);

  constexpr double kOperations = 2.0 * kRows * kDepth * kColumns;
  double ours = 0;
  double theirs = 0;
  for (const Stopwatch all; all.seconds() < 1.5;) {
    Stopwatch each;
    Gemm(BestMicroKernel(bf16), {ViewOf(x), ViewOf(weights), ViewOf(y)}, threads);
    ours = std::max(ours, kOperations / each.Lap());
    if (!plan) continue;
    gemm.execute(stream, {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_DST, y}});
    stream.wait();
    theirs = std::max(theirs, kOperations / each.Lap());
  }
  absl::PrintF("{\"Drover\": %.0f, \"oneDNN\": %.0f}\n", ours, theirs);
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  int threads = 0;
  CHECK(argc == 3 && absl::SimpleAtoi(argv[1], &threads) && threads > 0)
      << "usage: gemm_speed THREADS bf16|fp32";
  drover::Run(threads, std::string_view(argv[2]) == "bf16");
}
