// Tests each head's loss and gradient against values worked out by hand, and that a model predicts
// the same for an item with and without its label.
#include "trainer/tasks/task_criterion.h"

#include <ATen/ops/tensor.h>

#include <cmath>

#include "dataloader/task/item_encoder.h"
#include "dataloader/tokenizer/wordpiece.h"
#include "tests/trainer/tiny_model.h"
#include "trainer/tasks/fine_tuning.h"
#include "trainer/tasks/task_model.h"

namespace drover {
namespace {

// The logits in these tests are logarithms of weights, so a softmax is each weight over their sum.
float Ln(double weight) { return static_cast<float>(std::log(weight)); }

// A filler row's output, which would dominate any loss that read it.
constexpr float kFillerOutput = 50;

class TaskLossTest : public testing::Test {
 protected:
  // Computes the loss of a training pass with a task scale of 1/2 and, if there are `teacher`
  // outputs, a teacher scale of 1/4 and a temperature of 2. Outputs are `width` to a row.
  TaskLosses LossOf(Head head, const std::vector<Example>& examples, int64_t width,
                    const std::vector<float>& outputs, const std::vector<float>& teacher = {}) {
    batch_ = Pack(examples, /*dropout_key=*/0);
    pass_.emplace(compute_, workspace_, batch_, &options_);
    const TaskCriterion& criterion = CriterionOf(head);
    TaskLosses losses = criterion.Loss(
        {.pass = *pass_,
         .outputs = at::tensor(outputs).view({-1, width}),
         .task_scale = 0.5,
         .teacher_outputs = teacher.empty() ? at::Tensor() : at::tensor(teacher).view({-1, width}),
         .teacher_scale = 0.25,
         .temperature = 2});
    EXPECT_EQ(criterion.CountTargets(batch_), losses.task.numel());
    EXPECT_EQ(criterion.has_accuracy(), losses.correct.defined());
    EXPECT_EQ(losses.grad_outputs.size(1), width);
    return losses;
  }

  static Example Sequence(Label label, int length = 3) {
    return {.ids = std::vector<TokenId>(length), .label = label};
  }

  static void ExpectValues(const at::Tensor& tensor, const std::vector<float>& expected) {
    const at::Tensor flat = tensor.contiguous();
    const float* values = flat.const_data_ptr<float>();
    EXPECT_THAT(std::vector(values, values + flat.numel()),
                testing::Pointwise(testing::FloatNear(1e-5), expected));
  }

 private:
  Compute compute_;
  Workspace workspace_{compute_.device};
  PassOptions options_;
  Batch batch_;
  std::optional<Pass> pass_;
};

// The gradient of cross-entropy is the probabilities minus the one-hot label, times the scale.
TEST_F(TaskLossTest, ClassificationIsCrossEntropyOverTheClasses) {
  // The probabilities are (1/4, 3/4) and (4/5, 1/5).
  const TaskLosses losses = LossOf(HEAD_CLASSES, {Sequence({.index = 1}), Sequence({.index = 1})},
                                   2, {Ln(1), Ln(3), Ln(4), Ln(1), kFillerOutput, 0});
  ExpectValues(losses.task, {Ln(4.0 / 3), Ln(5)});
  ExpectValues(losses.correct, {1, 0});
  ExpectValues(losses.grad_outputs, {0.125, -0.125, 0.4, -0.4, 0, 0});
}

TEST_F(TaskLossTest, ATeacherAddsTheKlDivergenceAtItsTemperature) {
  // The student's probabilities are (1/10, 9/10), and at T = 2 they are (1/4, 3/4). The teacher's
  // are (1/2, 1/2), so T² KL = 4 (ln(2) / 2 + ln(2/3) / 2) = 2 ln(4/3). Its gradient is
  // T (student - teacher) = (-1/2, 1/2).
  const TaskLosses losses =
      LossOf(HEAD_CLASSES, {Sequence({.index = 0})}, 2, {Ln(1), Ln(9)}, {Ln(1), Ln(1)});
  ExpectValues(losses.task, {Ln(10)});
  ExpectValues(losses.teacher, {2 * Ln(4.0 / 3)});
  ExpectValues(losses.grad_outputs, {(-0.9 / 2) - (0.5 / 4), (0.9 / 2) + (0.5 / 4)});
}

TEST_F(TaskLossTest, RegressionIsSquaredErrorFromTheLabelAndFromTheTeacher) {
  // The errors are 2 and -1/2, and the distances from the teacher are 1 and -2. The gradient of a
  // square is twice the difference.
  const TaskLosses losses = LossOf(HEAD_NUMBER, {Sequence({.value = 1}), Sequence({.value = 2.5})},
                                   1, {3, 2, kFillerOutput}, {2, 4, 0});
  ExpectValues(losses.task, {4, 0.25});
  ExpectValues(losses.teacher, {1, 4});
  ExpectValues(losses.grad_outputs, {(4.0 / 2) + (2.0 / 4), (-1.0 / 2) - (4.0 / 4), 0});
}

TEST_F(TaskLossTest, MultipleChoiceIsCrossEntropyOverAQuestionsSequences) {
  std::vector<Example> examples(kChoices, Sequence({.index = 3}));
  examples.resize(2 * kChoices, Sequence({.index = 1}));
  // The probabilities are (1, 2, 3, 4) / 10 and (5, 1, 2, 2) / 10.
  const TaskLosses losses =
      LossOf(HEAD_CHOICE, examples, 1,
             {Ln(1), Ln(2), Ln(3), Ln(4), Ln(5), Ln(1), Ln(2), Ln(2), kFillerOutput});
  ExpectValues(losses.task, {Ln(2.5), Ln(10)});
  ExpectValues(losses.correct, {1, 0});
  ExpectValues(losses.grad_outputs, {0.05, 0.1, 0.15, -0.3, 0.25, -0.45, 0.1, 0.1, 0});
}

TEST_F(TaskLossTest, ASpanHasAStartAndAnEndSoftmaxOverItsOwnSequence) {
  // Each row is a token's start and end logits. The first sequence's start probabilities are
  // (1, 2, 1) / 4, and its end probabilities are (3, 1, 1) / 5. The second sequence has only two
  // tokens, with (1, 3) / 4 and (4, 1) / 5.
  const TaskLosses losses = LossOf(
      HEAD_SPAN, {Sequence({.index = 1, .last = 2}, 3), Sequence({.index = 0, .last = 0}, 2)}, 2,
      {Ln(1), Ln(3), Ln(2), Ln(1), Ln(1), Ln(1), Ln(1), Ln(4), Ln(3), Ln(1), kFillerOutput,
       kFillerOutput});
  ExpectValues(losses.task, {Ln(2), Ln(5), Ln(4), Ln(1.25)});
  ExpectValues(losses.correct, {1, 0, 0, 1});
  ExpectValues(losses.grad_outputs,
               {0.125, 0.3, -0.25, 0.1, 0.125, -0.4, -0.375, -0.1, 0.375, 0.1, 0, 0});
}

TEST_F(TaskLossTest, AWindowWithoutWordsHasNoLoss) {
  const TaskLosses losses = LossOf(HEAD_TOKENS, {Sequence({}, 2)}, 2, {1, 2, 3, 4}, {4, 3, 2, 1});
  ExpectValues(losses.task, {});
  ExpectValues(losses.grad_outputs, {0, 0, 0, 0});
}

TEST(TaskCriterionTest, EveryClassifierHasOne) {
  for (const HeadSpec& spec : AllHeads()) {
    if (!IsTaskHead(spec.head) || spec.head == HEAD_EMBEDDING) continue;
    EXPECT_NO_THROW(CriterionOf(spec.head)) << spec.purpose;
  }
}

TEST(TaskCriterionTest, EveryHeadPredictsTheSameWithoutALabel) {
  const auto tokenizer =
      OrDie(MakeWordPiece("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\nc\nd\ne\nf\nq\n", {}));
  for (const Task name : {TASK_CLASSIFY, TASK_REGRESS, TASK_SQUAD, TASK_SQUAD2, TASK_SWAG}) {
    SCOPED_TRACE(Task_Name(name));
    const Head head = SpecOf(name).head;
    TaskInfo task;
    task.set_task(name);
    task.set_length(8);  // The passage below then needs two windows.
    task.set_pairs(true);
    for (const char* label : {"x", "y", "z"}) task.add_labels(label);

    Item unlabelled;
    unlabelled.set_text("q");
    const std::array texts = {"a b c d e f", "b", "c", "d"};
    for (int i = 0; i < SequencesPerExample(head); ++i) unlabelled.add_second_texts(texts.at(i));
    Item labelled = unlabelled;  // It has a label for each kind of head.
    labelled.set_label("z");
    labelled.set_value(2);
    labelled.add_answers()->set_text("e");
    labelled.mutable_answers(0)->set_begin(8);

    ItemEncoder encoder(*tokenizer, task);
    const std::vector without = {OrDie(encoder.Encode(unlabelled))};
    const std::vector with = {OrDie(encoder.EncodeWithLabels(labelled))};
    ASSERT_NE(with[0].sequences.back().label, Label());

    ModelConfig config = TinyModel::Config(SHARING_ALL);
    config.set_pair_head(false);
    config.set_head(head);
    *config.mutable_labels() = task.labels();
    Model model(config, {});
    ASSERT_OK(InitialiseWeights(model, {}, /*seed=*/1, {}).status());
    const auto pack = [](std::span<const Example> sequences) {
      return PackAll(sequences, /*micro_batch=*/kChoices, /*dropout_key=*/0);
    };
    TaskModel task_model(model, pack);
    const std::vector<float> outputs_without = task_model.OutputsByItem(without).at(0);
    const std::vector<float> outputs_with = task_model.OutputsByItem(with).at(0);
    EXPECT_EQ(outputs_without, outputs_with);

    const auto scorer = CriterionOf(head).MakeScorer(task, /*positive=*/{});
    const Prediction prediction = scorer->Predict(unlabelled, without[0], outputs_without);
    EXPECT_FALSE(prediction.value.is_null());
    EXPECT_TRUE(prediction == scorer->Predict(labelled, with[0], outputs_with))
        << Dump(prediction.value);
  }
}

}  // namespace
}  // namespace drover
