// The registry of readers, with one for each kind of task head.
#include "dataloader/task/task_reader.h"

#include <map>

namespace drover {

// Each of these functions is defined in the file of the same name, such as span_reader.cc.
const TaskReader& ClassificationReader();
const TaskReader& RegressionReader();
const TaskReader& SpanReader();
const TaskReader& MultipleChoiceReader();
const TaskReader& TokensReader();
const TaskReader& MultiLabelReader();
const TaskReader& EmbeddingReader();

const TaskReader& ReaderOf(Task task) {
  static const std::map<Head, const TaskReader*> readers = {
      {HEAD_CLASSES, &ClassificationReader()},
      {HEAD_NUMBER, &RegressionReader()},
      {HEAD_SPAN, &SpanReader()},
      {HEAD_CHOICE, &MultipleChoiceReader()},
      {HEAD_TOKENS, &TokensReader()},
      {HEAD_MULTILABEL, &MultiLabelReader()},
      {HEAD_EMBEDDING, &EmbeddingReader()},
  };
  return *readers.at(SpecOf(task).head);
}

}  // namespace drover
