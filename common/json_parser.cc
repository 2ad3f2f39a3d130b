#include "common/json_parser.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace drover {

Json MakeJsonObject(const std::vector<std::string>& keys, std::vector<Json> values) {
  Json object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(keys.size());  // Growing would copy the members, whose keys are const.
  std::unordered_map<std::string_view, Json*> seen;
  for (size_t i = 0; i < keys.size(); ++i) {
    Json*& value = seen[keys[i]];
    if (value == nullptr) value = &members.emplace_back(keys[i], nullptr).second;
    *value = std::move(values[i]);
  }
  return object;
}

namespace {

// Builds a Json tree from the events of nlohmann's SAX parser, and enforces the limits on depth and
// on the number of values. A method stops the parser by returning false.
class Builder final : public Json::json_sax_t {
 public:
  Builder(std::string_view text, std::string_view name) : text_(text), name_(name) {}

  absl::StatusOr<Json> Build() {
    if (!Json::sax_parse(text_, this)) return status_;
    return std::move(open_[0].values[0]);
  }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return Add(value); }
  bool string(string_t& value) override { return Add(value); }
  // Only binary formats such as CBOR produce this event.
  bool binary(binary_t& /*value*/) override { return Add(nullptr); }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool start_object(size_t /*size*/) override { return Open(); }
  bool end_array() override { return Add(Close().values); }

  bool key(string_t& key) override {
    open_.back().keys.push_back(key);
    return true;
  }

  bool end_object() override {
    Container object = Close();
    return Add(MakeJsonObject(object.keys, std::move(object.values)));
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    const auto line = std::ranges::count(text_.substr(0, position - 1), '\n') + 1;
    status_ = dynamic_cast<const Json::out_of_range*>(&error) != nullptr
                  ? Damaged("%s has a number that is too large", name_)
                  : Damaged("%s:%d: not valid JSON. Correct it, or restore the file.", name_, line);
    return false;
  }

 private:
  // An array or object that is being parsed. An array has no keys.
  struct Container {
    std::vector<std::string> keys;
    std::vector<Json> values;
  };

  bool Add(Json value) {
    open_.back().values.push_back(std::move(value));
    return ++values_ <= kMaxJsonValues || Refuse(kMaxJsonValues, "values");
  }

  bool Open() {
    open_.emplace_back();
    return std::ssize(open_) - 1 <= kMaxJsonDepth || Refuse(kMaxJsonDepth, "levels of nesting");
  }

  Container Close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool Refuse(int limit, std::string_view what) {
    status_ =
        Damaged("%s has more than %d %s, which is the limit. Check that it is the right file.",
                name_, limit, what);
    return false;
  }

  std::string_view text_;
  std::string_view name_;
  // The containers not yet closed, outermost first. The first is a dummy that receives the root.
  std::vector<Container> open_ = {Container()};
  int values_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text, std::string_view name) {
  return Builder(text, name).Build();
}

}  // namespace drover
