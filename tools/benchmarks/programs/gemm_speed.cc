// gemm_speed THREADS bf16|fp32: times a [2048, 768] by [768, 3072] multiplication with Drover's
// GEMM, oneDNN's with packed weights, and MKL's. Prints the FLOP/s of each call as JSON, by
// library.
#include <dlfcn.h>
#include <omp.h>

#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <oneapi/dnnl/dnnl.hpp>

#include "absl/log/check.h"
#include "absl/strings/numbers.h"
#include "common/clock.h"
#include "common/random.h"
#include "trainer/kernels/gemm/gemm.h"

namespace drover {
namespace {

using Memory = dnnl::memory;
using Multiplication = std::function<void()>;  // Empty if a library cannot do it here.

constexpr int64_t kRows = 2048;
constexpr int64_t kDepth = 768;
constexpr int64_t kColumns = 3072;

MatrixView ViewOf(const Memory& matrix) {
  const Memory::dims sizes = matrix.get_desc().get_dims();
  const bool bf16 = matrix.get_desc().get_data_type() == Memory::data_type::bf16;
  return {matrix.get_data_handle(), bf16 ? Element::kBf16 : Element::kFp32, sizes[0], sizes[1],
          sizes[1]};
}

Multiplication WithOneDnn(const Memory& x, Memory weights, const Memory& y) {
  const dnnl::engine engine = x.get_engine();
  const dnnl::matmul::primitive_desc plan(
      engine, x.get_desc(),
      {{kDepth, kColumns}, x.get_desc().get_data_type(), Memory::format_tag::any}, y.get_desc(), {},
      /*allow_empty=*/true);
  if (!plan) return {};
  dnnl::stream stream(engine);
  Memory packed(plan.weights_desc(), engine);
  dnnl::reorder(weights, packed).execute(stream, weights, packed);
  return [=, gemm = dnnl::matmul(plan)]() mutable {
    gemm.execute(stream, {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_DST, y}});
    stream.wait();
  };
}

// MKL comes with LibTorch, without its headers. Its output is fp32 in either precision.
Multiplication WithMkl(const MatrixView& x, const MatrixView& weights) {
  constexpr int kRowMajor = 101;
  constexpr int kNotTransposed = 111;
  using CblasGemm = void(int, int, int, int, int, int, float, const void*, int, const void*, int,
                         float, float*, int);
  const char* const name = x.element == Element::kBf16 ? "cblas_gemm_bf16bf16f32" : "cblas_sgemm";
  auto* const gemm = reinterpret_cast<CblasGemm*>(::dlsym(RTLD_DEFAULT, name));
  if (gemm == nullptr) return {};
  return [=, y = std::vector<float>(kRows * kColumns)]() mutable {
    gemm(kRowMajor, kNotTransposed, kNotTransposed, kRows, kColumns, kDepth, /*alpha=*/1, x.data,
         kDepth, weights.data, kColumns, /*beta=*/0, y.data(), kColumns);
  };
}

std::vector<double> Rates(const Multiplication& multiply) {
  constexpr double kSeconds = 0.75;
  multiply();
  std::vector<double> rates;
  for (const Stopwatch all; all.seconds() < kSeconds;) {
    const Stopwatch each;
    multiply();
    rates.push_back(2.0 * kRows * kDepth * kColumns / each.seconds());
  }
  return rates;
}

void Run(int threads, bool bf16) {
  omp_set_num_threads(threads);  // oneDNN and MKL take their thread counts from OpenMP.
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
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
  const Memory weights = noise(kDepth, kColumns);
  const GemmArgs args{ViewOf(x), ViewOf(weights), ViewOf(y)};

  const std::pair<const char*, Multiplication> libraries[] = {
      {"Drover", [&] { Gemm(BestMicroKernel(bf16), args, threads); }},
      {"oneDNN", WithOneDnn(x, weights, y)},
      {"MKL", WithMkl(args.left, args.right)}};
  nlohmann::ordered_json rates;
  for (const auto& [name, multiply] : libraries) {
    if (multiply) rates[name] = Rates(multiply);
  }
  std::cout << rates << '\n';
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  int threads = 0;
  CHECK(argc == 3 && absl::SimpleAtoi(argv[1], &threads) && threads > 0)
      << "usage: gemm_speed THREADS bf16|fp32";
  drover::Run(threads, std::string_view(argv[2]) == "bf16");
}
