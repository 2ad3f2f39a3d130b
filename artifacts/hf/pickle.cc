#include "artifacts/hf/pickle.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

using Node = Pickle::Node;
using Kind = Node::Kind;

// This limit bounds the memory that a malformed file can take. A state dict needs about 40
// operations for each tensor.
constexpr int kMaxOperations = 1'000'000;

// Strings are limited because a pickle can refer to one many times through its memo, and callers
// copy it each time.
constexpr size_t kMaxTextBytes = 1024;

// The supported opcodes, named as in Python's pickletools.
enum class Op : uint8_t {
  kAppend = 'a',
  kAppends = 'e',
  kBinFloat = 'G',
  kBinGet = 'h',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kBinPersId = 'Q',
  kBinPut = 'q',
  kBinString = 'T',
  kBinUnicode = 'X',
  kBuild = 'b',
  kEmptyDict = '}',
  kEmptyList = ']',
  kEmptyTuple = ')',
  kFrame = 0x95,
  kGlobal = 'c',
  kLong1 = 0x8a,
  kLongBinGet = 'j',
  kLongBinPut = 'r',
  kMark = '(',
  kMemoize = 0x94,
  kNewFalse = 0x89,
  kNewObj = 0x81,
  kNewTrue = 0x88,
  kNone = 'N',
  kProto = 0x80,
  kReduce = 'R',
  kSetItem = 's',
  kSetItems = 'u',
  kShortBinString = 'U',
  kShortBinUnicode = 0x8c,
  kStackGlobal = 0x93,
  kStop = '.',
  kTuple = 't',
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
};

}  // namespace

// The stack machine that executes a pickle's opcodes. After an error its helpers return harmless
// values, so only Run has to check for errors.
class Pickle::Machine {
 public:
  Machine(std::string_view& bytes, Pickle& pickle) : bytes_(bytes), pickle_(pickle) {}

  absl::Status Run() {
    for (int operations = 0; fault_.empty(); ++operations) {
      const auto op = static_cast<Op>(Number(1));
      if (op == Op::kStop) break;
      if (operations > kMaxOperations) {
        Fail(absl::StrCat("is over the limit of ", kMaxOperations, " operations"));
      }
      Execute(op);
    }
    pickle_.root_ = &Pop();
    return fault_.empty() ? absl::OkStatus() : Damaged("its pickle %s", fault_);
  }

 private:
  void Execute(Op op) {
    // clang-format off
    switch (op) {
      case Op::kProto: Take(1); break;
      case Op::kFrame: Take(8); break;
      case Op::kMark: marks_.push_back(stack_.size()); break;
      case Op::kNone: case Op::kNewTrue: case Op::kNewFalse: Push({}); break;
      case Op::kBinFloat: Take(8); Push({}); break;
      case Op::kBinInt: PushInteger(static_cast<int32_t>(Number(4))); break;
      case Op::kBinInt1: PushInteger(Number(1)); break;
      case Op::kBinInt2: PushInteger(Number(2)); break;
      case Op::kLong1: PushInteger(Number(Number(1))); break;
      case Op::kBinUnicode: case Op::kBinString: PushText(Number(4)); break;
      case Op::kShortBinUnicode: case Op::kShortBinString: PushText(Number(1)); break;
      case Op::kEmptyDict: Push({.kind = Kind::kDict}); break;
      case Op::kEmptyList: case Op::kEmptyTuple: PushList(0); break;
      case Op::kTuple1: PushList(1); break;
      case Op::kTuple2: PushList(2); break;
      case Op::kTuple3: PushList(3); break;
      case Op::kTuple: PushList(SinceMark()); break;
      case Op::kAppend: Append(1); break;
      case Op::kAppends: Append(SinceMark()); break;
      case Op::kSetItem: SetItems(2); break;
      case Op::kSetItems: SetItems(SinceMark()); break;
      case Op::kBinPut: MemoPut(Number(1)); break;
      case Op::kLongBinPut: MemoPut(Number(4)); break;
      case Op::kMemoize: MemoPut(std::ssize(memo_)); break;
      case Op::kBinGet: MemoGet(Number(1)); break;
      case Op::kLongBinGet: MemoGet(Number(4)); break;
      case Op::kGlobal: { const std::string_view module = Line(); PushName(module, Line()); break; }
      case Op::kStackGlobal: { const Node& name = Pop(); PushName(Pop().text, name.text); break; }
      case Op::kReduce: case Op::kNewObj: PushCall(); break;
      case Op::kBuild: Pop(); break;  // Drops attributes, such as a state dict's _metadata.
      case Op::kBinPersId: break;
      default: Fail(absl::StrFormat("has the unsupported opcode 0x%02x", static_cast<int>(op)));
    }
    // clang-format on
  }

  void Fail(std::string_view fault) {
    if (fault_.empty()) fault_ = fault;
  }

  std::string_view Take(size_t count) {
    if (count > bytes_.size()) Fail("is cut short");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view Line() {
    const std::string_view line = Take(bytes_.find('\n'));
    Take(1);
    return line;
  }

  // Reads an unsigned little-endian integer of `bytes` bytes, keeping only the low eight.
  int64_t Number(size_t bytes) {
    const std::string_view digits = Take(bytes);
    int64_t number = 0;
    std::memcpy(&number, digits.data(), std::min(digits.size(), sizeof(number)));
    return number;
  }

  void Push(Node node) { stack_.push_back(&pickle_.nodes_.emplace_back(std::move(node))); }
  void PushInteger(int64_t number) { Push({.kind = Kind::kInteger, .number = number}); }
  void PushList(size_t count) { Push({.kind = Kind::kList, .items = Pop(count)}); }

  void PushText(size_t bytes) {
    const std::string_view text = Take(bytes);
    if (text.size() > kMaxTextBytes) {
      Fail(absl::StrCat("has a text that is over the limit of ", kMaxTextBytes, " bytes"));
    }
    Push({.kind = Kind::kText, .text = std::string(text.substr(0, kMaxTextBytes))});
  }

  void PushName(std::string_view module, std::string_view name) {
    const std::string whole = absl::StrCat(module.substr(0, 100), ".", name.substr(0, 100));
    pickle_.names_.insert(whole);
    Push({.kind = Kind::kName, .text = whole});
  }

  void PushCall() {
    const Node& arguments = Pop();
    const Node& callee = Pop();
    if (callee.kind != Kind::kName || arguments.items.size() > 16) Fail("is malformed");
    Push({.kind = Kind::kCall, .text = callee.text, .items = arguments.items});
  }

  Node& Top() {
    if (stack_.empty()) {
      Fail("is malformed");
      Push({});
    }
    return *stack_.back();
  }

  Node& Pop() {
    Node& top = Top();
    stack_.pop_back();
    return top;
  }

  std::vector<const Node*> Pop(size_t count) {
    std::vector<const Node*> nodes(count);
    while (count > 0) nodes[--count] = &Pop();
    return nodes;
  }

  size_t SinceMark() {
    if (marks_.empty() || marks_.back() > stack_.size()) {
      Fail("is malformed");
      return 0;
    }
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void Append(size_t count) {
    for (const Node* item : Pop(count)) Top().items.push_back(item);
  }

  void SetItems(size_t count) {
    const std::vector<const Node*> nodes = Pop(count);
    for (size_t i = 0; i + 1 < count; i += 2) Top().entries.emplace_back(nodes[i], nodes[i + 1]);
  }

  void MemoPut(int64_t key) { memo_[key] = &Top(); }

  void MemoGet(int64_t key) {
    if (memo_.contains(key)) {
      stack_.push_back(memo_[key]);
    } else {
      Fail("is malformed");
    }
  }

  std::string_view& bytes_;
  Pickle& pickle_;
  std::vector<Node*> stack_;
  std::vector<size_t> marks_;
  std::map<int64_t, Node*> memo_;
  std::string fault_;
};

const Node& Node::operator[](size_t index) const {
  static const Node absent;
  return index < items.size() ? *items[index] : absent;
}

absl::StatusOr<Pickle> Pickle::Take(std::string_view& bytes) {
  Pickle pickle;
  RETURN_IF_ERROR(Machine(bytes, pickle).Run());
  return pickle;
}

}  // namespace drover
