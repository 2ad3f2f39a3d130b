#pragma once

#include <functional>
#include <memory>
#include <string>

#include "dataloader/text/documents.h"

namespace drover {

// Takes a document out of each JSON record of one file. A record is a string, or an object whose
// text field is a string or a list of them. The first object decides which field that is.
class JsonRecordParser {
 public:
  // `documents` must outlive this object.
  explicit JsonRecordParser(Documents& documents);
  ~JsonRecordParser();

  // `record` must be UTF-8, and may be padded. `where` is asked only for an error.
  absl::Status Parse(std::string& record, const std::function<std::string()>& where);

 private:
  struct State;

  Documents& documents_;
  std::unique_ptr<State> state_;
};

}  // namespace drover
