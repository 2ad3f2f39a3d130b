#include "artifacts/safetensors.h"

#include <bit>
#include <cstring>

#include "common/json.h"
#include "common/ranges.h"

namespace drover {
namespace {

constexpr size_t kLengthBytes = sizeof(uint64_t);

bool IsListOfCounts(const Json& entry, const char* key) {
  return entry.contains(key) && entry[key].is_array() &&
         std::ranges::all_of(entry[key], [](const Json& n) { return n.is_number_unsigned(); });
}

absl::StatusOr<StoredTensor> ParseEntry(const Json& entry, std::string_view data) {
  if (!IsListOfCounts(entry, "shape") || !IsListOfCounts(entry, "data_offsets") ||
      entry["data_offsets"].size() != 2 || !entry.value("dtype", Json()).is_string()) {
    return Damaged("its header entry is malformed");
  }
  const uint64_t begin = entry["data_offsets"][0];
  const uint64_t end = entry["data_offsets"][1];
  if (begin > end || end > data.size()) return Damaged("it lies beyond the end of the file");

  StoredTensor tensor{.dtype = entry["dtype"],
                      .shape = entry["shape"].get<std::vector<int64_t>>(),
                      .bytes = data.substr(begin, end - begin)};
  double expected_bytes = tensor.dtype == "F32" ? 4 : 2;  // A double cannot wrap around.
  for (const int64_t extent : tensor.shape) expected_bytes *= static_cast<double>(extent);
  if (tensor.is_float() && expected_bytes != static_cast<double>(tensor.bytes.size())) {
    return Damaged("its size does not match its shape");
  }
  return tensor;
}

}  // namespace

bool StoredTensor::is_float() const { return dtype == "F32" || dtype == "F16" || dtype == "BF16"; }

void StoredTensor::ReadFloats(int64_t first, std::span<float> values) const {
  if (dtype == "F32") {
    std::memcpy(values.data(), bytes.data() + (first * sizeof(float)), values.size_bytes());
    return;
  }
  const bool ieee_half = dtype == "F16";
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, bytes.data() + ((first + i) * sizeof(bits)), sizeof(bits));
    values[i] = ieee_half ? static_cast<float>(std::bit_cast<_Float16>(bits))
                          : std::bit_cast<float>(uint32_t{bits} << 16);
  }
}

absl::StatusOr<SafetensorsFile> SafetensorsFile::Parse(MappedFile file, const Path& path) {
  const std::string_view bytes = file.bytes();
  uint64_t length = 0;
  if (bytes.size() >= kLengthBytes) std::memcpy(&length, bytes.data(), kLengthBytes);
  Json header;
  if (length > 0 && length <= bytes.size() - kLengthBytes) {
    header = Json::parse(bytes.substr(kLengthBytes, length), nullptr, /*allow_exceptions=*/false);
  }
  if (!header.is_object()) return Damaged("%s is not a safetensors file", path.string());

  SafetensorsFile result;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    absl::StatusOr<StoredTensor> tensor = ParseEntry(entry, bytes.substr(kLengthBytes + length));
    if (!tensor.ok()) {
      return Damaged("%s is damaged at tensor %s: %s", path.string(), name,
                     tensor.status().message());
    }
    result.tensors_[name] = *std::move(tensor);
  }
  result.file_ = std::move(file);
  return result;
}

const StoredTensor* SafetensorsFile::Find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second;
}

absl::StatusOr<FileDigest> WriteSafetensors(const Path& path,
                                            const std::vector<TensorToWrite>& tensors) {
  Json entries = {{"__metadata__", {{"format", "pt"}}}};  // Transformers requires this.
  size_t offset = 0;
  for (const TensorToWrite& tensor : tensors) {
    const size_t end = offset + tensor.values.size_bytes();
    entries[tensor.name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string header = Dump(entries);
  header.resize(RoundUp(std::ssize(header), 8), ' ');

  ASSIGN_OR_RETURN(FileWriter writer, FileWriter::Open(path));
  RETURN_IF_ERROR(writer.Write(AsBytes(std::array<uint64_t, 1>{header.size()})));
  RETURN_IF_ERROR(writer.Write(header));
  for (const TensorToWrite& tensor : tensors) RETURN_IF_ERROR(writer.Write(AsBytes(tensor.values)));
  return std::move(writer).Close();
}

}  // namespace drover
