#include "artifacts/hf/torch_file.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "absl/strings/escaping.h"
#include "artifacts/hf/pickle.h"
#include "common/tensor_spec.h"

namespace drover {
namespace {

using Node = Pickle::Node;

struct StorageType {
  std::string_view name;
  const char* dtype;
  int bytes;
};

constexpr auto kStorageTypes = std::to_array<StorageType>({
    {"torch.FloatStorage", "F32", 4},
    {"torch.HalfStorage", "F16", 2},
    {"torch.BFloat16Storage", "BF16", 2},
    {"torch.DoubleStorage", "F64", 8},
    {"torch.LongStorage", "I64", 8},
    {"torch.IntStorage", "I32", 4},
    {"torch.ShortStorage", "I16", 2},
    {"torch.CharStorage", "I8", 1},
    {"torch.ByteStorage", "U8", 1},
    {"torch.BoolStorage", "BOOL", 1},
});

constexpr std::string_view kParameter = "torch._utils._rebuild_parameter";
constexpr std::string_view kTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kOldTensor = "torch._utils._rebuild_tensor";  // Before PyTorch 0.4.

// Limits the memory that reading a file may take to a multiple of its size, which stops a zip bomb.
// Real files stay well below the limit: torch.save does not compress, weights barely shrink if the
// file is zipped again, and few tensors share a storage.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t file_bytes) : left_(kMultiple * file_bytes) {}

  absl::Status Take(size_t bytes) {
    if (bytes > left_) {
      return BadInput(
          "its tensors take more than %d times its size, which is the limit. If you trust the "
          "file, load it in Python and save it as safetensors.",
          kMultiple);
    }
    left_ -= bytes;
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kMultiple = 6;
  size_t left_;
};

// A tensor as the pickle describes it: a strided view of the storage called `key`.
struct View {
  const StorageType* type = nullptr;
  std::string key;
  int64_t offset = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

const StorageType* FindStorageType(std::string_view name) {
  const auto* type = std::ranges::find(kStorageTypes, name, &StorageType::name);
  return type == kStorageTypes.end() ? nullptr : type;
}

// Reads a call with the arguments (storage, offset, shape, strides, requires_grad, hooks, flags).
// The storage is ("storage", type, key, device, size, slice). Before PyTorch 0.4.1 the slice may be
// (key, offset, size), and the tensor's offset then counts from the slice's.
absl::StatusOr<View> ToView(const Node& value) {
  const Node& call = value.text == kParameter ? value[0] : value;
  const Node& storage = call[0];
  View view{.type = FindStorageType(storage[1].text), .key = storage[2].text};
  if ((call.text != kTensor && call.text != kOldTensor) || view.type == nullptr ||
      call[2].items.size() > 8) {
    return BadInput("is not a tensor. Save the model's state dict alone, with save_pretrained.");
  }
  if (!call[6].entries.empty()) {
    return BadInput("is a negated or conjugated view. Save a clone() of it.");
  }
  if (__builtin_add_overflow(call[1].number, storage[5][1].number, &view.offset)) view.offset = -1;
  for (size_t i = 0; i < call[2].items.size(); ++i) {
    view.shape.push_back(call[2][i].number);
    view.strides.push_back(call[3][i].number);
  }
  return view;
}

absl::StatusOr<std::map<std::string, View>> TakeStateDict(std::string_view& bytes) {
  ASSIGN_OR_RETURN(const Pickle pickle, Pickle::Take(bytes));
  for (const std::string& name : pickle.names()) {
    if (name == "collections.OrderedDict" || name == kParameter || name == kTensor ||
        name == kOldTensor || FindStorageType(name) != nullptr) {
      continue;
    }
    return BadInput(
        "it refers to %s, but Drover reads only tensors and runs no code. If you trust the file, "
        "load it in Python and save it as safetensors.",
        absl::CEscape(name));
  }
  // Python 2 passes an OrderedDict's entries to its constructor, as a list of pairs.
  auto entries = pickle.root().entries;
  for (const Node* pair : pickle.root()[0].items) entries.emplace_back(&(*pair)[0], &(*pair)[1]);
  std::map<std::string, View> views;
  for (const auto& [key, value] : entries) {
    absl::StatusOr<View> view = ToView(*value);
    if (!view.ok()) return BadInput("'%s' %s", absl::CEscape(key->text), view.status().message());
    views[key->text] = *std::move(view);
  }
  return views;
}

// Returns whether `view` lies within a storage of `storage_bytes`. It counts in doubles, so that
// the numbers in a malformed file cannot overflow.
bool FitsIn(const View& view, size_t storage_bytes) {
  if (view.offset < 0 || !IsValidShape(view.shape)) return false;
  if (ElementCount(view.shape) == 0) return true;
  auto last = static_cast<double>(view.offset);
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.strides[i] < 0) return false;
    last += static_cast<double>(view.shape[i] - 1) * static_cast<double>(view.strides[i]);
  }
  return (last + 1) * view.type->bytes <= static_cast<double>(storage_bytes);
}

// Returns the index in the storage of the view's element `index`, counted in row-major order.
int64_t Locate(const View& view, int64_t index) {
  int64_t storage_index = view.offset;
  for (size_t i = view.shape.size(); i-- > 0; index /= view.shape[i]) {
    storage_index += index % view.shape[i] * view.strides[i];
  }
  return storage_index;
}

bool IsRowMajor(const View& view) {
  int64_t stride = 1;
  for (size_t i = view.shape.size(); i-- > 0; stride *= view.shape[i]) {
    if (view.shape[i] > 1 && view.strides[i] != stride) return false;
  }
  return true;
}

// Narrows `tensor` from the whole storage to the elements of `view`, in row-major order. A view
// with other strides is copied, such as an expanded one or a transposed weight from TensorFlow.
void Narrow(const View& view, StoredTensor& tensor) {
  const int64_t size = view.type->bytes;
  const int64_t count = ElementCount(view.shape);
  if (count > 0 && IsRowMajor(view)) {
    tensor.bytes = tensor.bytes.substr(view.offset * size, count * size);
    return;
  }
  const auto copy = std::make_shared<std::string>(count * size, '\0');
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(copy->data() + (i * size), tensor.bytes.data() + (Locate(view, i) * size), size);
  }
  tensor = {.dtype = tensor.dtype, .shape = tensor.shape, .bytes = *copy, .owner = copy};
}

absl::StatusOr<StoredTensors> Assemble(const std::map<std::string, View>& views,
                                       StoredTensors storages, MemoryBudget& budget) {
  StoredTensors tensors;
  for (const auto& [name, view] : views) {
    StoredTensor& tensor = tensors[name] = storages[view.key];
    tensor.dtype = view.type->dtype;
    tensor.shape = view.shape;
    if (!tensor.is_float()) continue;
    if (!FitsIn(view, tensor.bytes.size())) {
      return Damaged("tensor %s lies beyond the end of its storage", absl::CEscape(name));
    }
    if (IsRowMajor(view)) continue;
    RETURN_IF_ERROR(budget.Take(ElementCount(view.shape) * view.type->bytes));
  }
  for (auto& [name, tensor] : tensors) {
    if (tensor.is_float()) Narrow(views.at(name), tensor);
  }
  return tensors;
}

// Reads the format from before PyTorch 1.6: three pickles of preamble, the state dict, the list of
// storage keys, and then each storage's element count and data, which is always little-endian.
absl::StatusOr<StoredTensors> ReadLegacyFormat(const MappedFile& file, MemoryBudget& budget) {
  std::string_view rest = file.bytes();
  for (int i = 0; i < 3; ++i) RETURN_IF_ERROR(Pickle::Take(rest).status());
  ASSIGN_OR_RETURN(const auto views, TakeStateDict(rest));
  ASSIGN_OR_RETURN(const Pickle keys, Pickle::Take(rest));
  std::map<std::string, size_t> element_bytes;
  for (const auto& [name, view] : views) element_bytes[view.key] = view.type->bytes;

  StoredTensors storages;
  for (const Node* key : keys.root().items) {
    uint64_t count = 0;
    const size_t size = element_bytes[key->text];
    std::memcpy(&count, rest.data(), std::min(rest.size(), sizeof(count)));
    if (size == 0 || rest.size() < sizeof(count) || count > (rest.size() - sizeof(count)) / size) {
      return Damaged("it is cut short");
    }
    storages[key->text] = {.bytes = rest.substr(sizeof(count), count * size),
                           .owner = std::make_shared<MappedFile>(file),
                           .mapped = true};
    rest.remove_prefix(sizeof(count) + (count * size));
  }
  return Assemble(views, std::move(storages), budget);
}

// Reads one file of the archive, and reverses each group of `swapped_bytes` bytes in it.
absl::StatusOr<StoredTensor> ReadMember(zip_t* archive, const std::string& name,
                                        MemoryBudget& budget, int swapped_bytes = 1) {
  zip_stat_t info;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
      zip_fopen(archive, name.c_str(), 0), &zip_fclose);
  if (member == nullptr || zip_stat(archive, name.c_str(), 0, &info) != 0) {
    return Damaged("it has no readable %s", absl::CEscape(name));
  }
  RETURN_IF_ERROR(budget.Take(info.size));
  // libzip checks the CRC only on a read past the end, so ask for one more byte. torch.save
  // can be told to compute no CRCs, and then writes 0.
  const auto bytes = std::make_shared<std::string>(info.size + 1, '\0');
  if (std::cmp_not_equal(zip_fread(member.get(), bytes->data(), info.size), info.size) ||
      (info.crc != 0 && zip_fread(member.get(), &bytes->back(), 1) != 0)) {
    return Damaged("%s is damaged: %s", absl::CEscape(name), zip_file_strerror(member.get()));
  }
  bytes->pop_back();
  for (size_t at = 0; swapped_bytes > 1 && at + swapped_bytes <= bytes->size();
       at += swapped_bytes) {
    std::reverse(bytes->data() + at, bytes->data() + at + swapped_bytes);
  }
  return StoredTensor{.bytes = *bytes, .owner = bytes};
}

absl::StatusOr<bool> IsBigEndian(zip_t* archive, const std::string& folder, MemoryBudget& budget) {
  const std::string name = folder + "/byteorder";
  if (zip_name_locate(archive, name.c_str(), 0) < 0) return false;
  ASSIGN_OR_RETURN(const StoredTensor order, ReadMember(archive, name, budget));
  if (order.bytes == "big" || order.bytes == "little") return order.bytes == "big";
  return Damaged("its byte order is neither little nor big");
}

// Reads the zip format: one folder that holds the state dict in data.pkl and each storage in
// data/KEY.
absl::StatusOr<StoredTensors> ReadArchive(const Path& path, MemoryBudget& budget) {
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), &zip_discard);
  const char* first = archive == nullptr ? nullptr : zip_get_name(archive.get(), 0, 0);
  if (first == nullptr) return Damaged("it is cut short or damaged");
  const std::string folder(first, std::strcspn(first, "/"));

  ASSIGN_OR_RETURN(StoredTensor pickle, ReadMember(archive.get(), folder + "/data.pkl", budget));
  ASSIGN_OR_RETURN(const auto views, TakeStateDict(pickle.bytes));
  ASSIGN_OR_RETURN(const bool big_endian, IsBigEndian(archive.get(), folder, budget));
  StoredTensors storages;
  for (const auto& [name, view] : views) {
    if (storages.contains(view.key)) continue;
    ASSIGN_OR_RETURN(storages[view.key], ReadMember(archive.get(), folder + "/data/" + view.key,
                                                    budget, big_endian ? view.type->bytes : 1));
  }
  return Assemble(views, std::move(storages), budget);
}

}  // namespace

absl::StatusOr<StoredTensors> ReadTorchFile(const Path& path) {
  ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  const bool archive = file.bytes().starts_with("PK");
  if (!archive && !file.bytes().starts_with("\x80")) {
    return Damaged("%s is not a file that torch.save wrote", path.string());
  }
  MemoryBudget budget(file.bytes().size());
  auto tensors = archive ? ReadArchive(path, budget) : ReadLegacyFormat(file, budget);
  if (!tensors.ok()) return Annotate(tensors.status(), path.string());
  return tensors;
}

}  // namespace drover
