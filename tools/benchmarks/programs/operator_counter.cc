#include "tools/benchmarks/programs/operator_counter.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>

namespace drover {
namespace {

// The counter intercepts operators under the dispatch key for fake tensors, which LibTorch reserves
// and does not use itself.
constexpr c10::DispatchKey kKey = c10::DispatchKey::Fake;

constexpr size_t kLargestComputed = 1 << 20;
// Allocations above this size are fresh pages from the kernel, and so already zero.
constexpr size_t kLargestReused = 32 << 20;

thread_local OperatorCounts* counts = nullptr;

// Describes one operator call: the tensors that it reads and writes, and whether it would make the
// host wait for a GPU.
struct Call {
  Call(const c10::FunctionSchema& schema, const c10::Stack& stack) : name(schema.name()) {
    const auto values = torch::jit::last(stack, schema.arguments().size());
    for (size_t i = 0; i < values.size(); ++i) {
      const c10::Argument& argument = schema.arguments()[i];
      if (name == "aten::to" && argument.name() == "device") waits = !values[i].isNone();
      if (argument.name() == "non_blocking" && values[i].toBool()) waits = false;
      if (values[i].isTensorList()) {
        for (const at::Tensor& tensor : values[i].toTensorVector()) read.push_back(tensor);
      }
      if (!values[i].isTensor() || !values[i].toTensor().defined()) continue;
      const bool writes = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
      if (writes) written = values[i].toTensor();
      const bool overwrites = argument.is_out() || Is({"copy_", "fill_", "zero_"});
      if (!writes || !overwrites) read.push_back(values[i].toTensor());
    }
    waits |= Is({"item", "_local_scalar_dense", "equal", "is_nonzero", "nonzero"});
  }

  bool Is(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, std::string_view(name).substr(name.find("::") + 2)) > 0;
  }

  // Returns the bytes that the call reads and writes. `result` is the tensor that it wrote or
  // returned.
  double Bytes(const at::Tensor& result) const {
    // The indexing operators touch only the selected rows, not the whole tensor.
    if (Is({"index_select"})) return 2.0 * static_cast<double>(result.nbytes());
    if (Is({"index_add_"})) return 3.0 * static_cast<double>(read.back().nbytes());
    size_t bytes = result.nbytes();
    for (const at::Tensor& tensor : read) {
      if (!Is({"new_zeros", "new_ones", "zeros_like"})) bytes += tensor.nbytes();
    }
    return static_cast<double>(bytes);
  }

  std::string name;
  std::vector<at::Tensor> read;
  at::Tensor written;
  bool waits = false;
};

void Count(const c10::OperatorHandle& op, c10::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard not_what_it_calls(kKey);
  const Call call(op.schema(), *stack);
  const auto answer = [&](const auto& make_result) {
    torch::jit::drop(*stack, op.schema().arguments().size());
    for (size_t i = 0; i < op.schema().returns().size(); ++i) stack->emplace_back(make_result());
  };

  if (call.Is({"addmm"})) {
    ++counts->gemms;
    counts->gemm_flops += 2.0 * static_cast<double>(call.read[1].numel() * call.read[2].size(1));
    if (call.written.nbytes() <= kLargestComputed) call.written.zero_();
    return answer([&] { return call.written; });
  }
  if (call.Is({"_flash_attention_forward", "_flash_attention_backward"})) {
    ++counts->attention_calls;
    return answer([&] { return at::empty(call.read[0].sizes(), call.read[0].options()); });
  }
  if (call.written.defined() && call.written.nbytes() > kLargestComputed) {
    answer([&] { return call.written; });
  } else {
    op.callBoxed(stack);
  }

  counts->host_waits += call.waits ? 1 : 0;
  if (op.schema().returns().empty() || !stack->back().isTensor()) return;
  const at::Tensor result = stack->back().toTensor();
  if (call.Is({"empty", "empty_like"})) {
    // Zero new tensors: a dry run leaves results unwritten, and a stray NaN in one would make the
    // trainer skip the update.
    if (result.nbytes() <= kLargestReused) result.zero_();
    return;
  }
  const auto is_viewed = [&](const at::Tensor& tensor) { return result.is_alias_of(tensor); };
  if (!call.written.defined() && std::ranges::any_of(call.read, is_viewed)) return;
  ++counts->others;
  counts->other_bytes += call.Bytes(result);
}

}  // namespace

OperatorCounter::OperatorCounter() : intercepting_(kKey) {
  static const torch::Library library = [] {
    torch::Library every(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
    every.fallback(torch::CppFunction::makeFromBoxedFunction<Count>());
    return every;
  }();
  drover::counts = &counts_;
}

OperatorCounter::~OperatorCounter() { drover::counts = nullptr; }

}  // namespace drover
