#include "trainer/kernels/amx_matmul.h"

#include <ATen/Parallel.h>

#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

namespace drover {
namespace {

// The cache of plans, which has one for each shape, is cleared when it reaches this size.
constexpr size_t kMaxPlans = 1024;

dnnl::memory::desc Describe(const at::Tensor& matrix) {
  using Type = dnnl::memory::data_type;
  using Tag = dnnl::memory::format_tag;
  return {{matrix.size(0), matrix.size(1)},
          matrix.scalar_type() == at::kBFloat16 ? Type::bf16 : Type::f32,
          matrix.is_contiguous() ? Tag::ab : Tag::ba};
}

// A oneDNN matmul primitive for one shape, with argument handles that each call points at its data.
struct Plan {
  dnnl::matmul matmul;
  std::unordered_map<int, dnnl::memory> arguments;
  size_t scratch_bytes = 0;
};

Plan MakePlan(const dnnl::engine& engine, const at::Tensor& a, const at::Tensor& b,
              const at::Tensor& bias, bool accumulate, const at::Tensor& out) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (accumulate) {
    dnnl::post_ops add_old_value;
    add_old_value.append_sum();
    attributes.set_post_ops(add_old_value);
  }
  const dnnl::matmul::primitive_desc description(
      engine, Describe(a), Describe(b),
      bias.defined() ? Describe(bias.unsqueeze(0)) : dnnl::memory::desc(), Describe(out),
      attributes);

  Plan plan{.matmul = dnnl::matmul(description),
            .scratch_bytes = description.scratchpad_desc().get_size()};
  for (const int name :
       {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD}) {
    plan.arguments[name] = {description.query_md(dnnl::query::exec_arg_md, name), engine, nullptr};
  }
  return plan;
}

}  // namespace

bool CpuHasAmx() {
  const int amx = dnnl_cpu_isa_avx512_core_amx;
  static const bool has = (dnnl_get_effective_cpu_isa() & amx) == amx;
  return has;
}

void AmxMatMul(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias, bool accumulate,
               const at::Tensor& out) {
  TORCH_INTERNAL_ASSERT(out.is_contiguous() && (a.is_contiguous() || a.t().is_contiguous()) &&
                        (b.is_contiguous() || b.t().is_contiguous()));
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  static dnnl::stream stream(engine);
  static std::map<std::array<int64_t, 10>, Plan> plans;
  static std::vector<char> scratch;

  if (plans.size() == kMaxPlans) plans.clear();
  Plan& plan = plans[{a.size(0), a.size(1), b.size(1), a.stride(1), b.stride(1), a.element_size(),
                      out.element_size(), bias.defined(), accumulate, at::get_num_threads()}];
  if (!plan.matmul) plan = MakePlan(engine, a, b, bias, accumulate, out);
  if (scratch.size() < plan.scratch_bytes) scratch.resize(plan.scratch_bytes);

  plan.arguments[DNNL_ARG_SRC].set_data_handle(a.data_ptr());
  plan.arguments[DNNL_ARG_WEIGHTS].set_data_handle(b.data_ptr());
  plan.arguments[DNNL_ARG_DST].set_data_handle(out.data_ptr());
  if (bias.defined()) plan.arguments[DNNL_ARG_BIAS].set_data_handle(bias.data_ptr());
  if (plan.scratch_bytes > 0) plan.arguments[DNNL_ARG_SCRATCHPAD].set_data_handle(scratch.data());
  plan.matmul.execute(stream, plan.arguments);
  stream.wait();
}

}  // namespace drover
