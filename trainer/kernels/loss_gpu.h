// The losses of loss.h and teacher_losses.h, each with its gradient. A team takes a row.
#pragma once

#include <cfloat>

#include "optim/grid/matrix.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {

template <typename Team>
DROVER_PORTABLE float MaxOfRow(const Team& team, const Matrix& x) {
  float max = -FLT_MAX;
  x.ForOwnPacks(team, [&](int column) {
    const Floats values = x.Load(team.index(), column, /*fill=*/-FLT_MAX);
    DROVER_EACH(i) max = values[i] > max ? values[i] : max;
  });
  return team.Max(max);
}

struct CrossEntropyKernel {
  static constexpr int kMostLanes = 1024;  // Few rows in flight, so that they stay in the cache.
  Matrix logits, gradient;
  const int32_t* labels;
  float scale;
  float* loss;
  float* correct;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const int64_t row = team.index();
    const int label = labels[row];
    if (label < 0) {
      if (team.lane() == 0) loss[row] = correct[row] = 0;
      gradient.ForOwnPacks(team, [&](int column) { gradient.Store(row, column, {}); });
      return;
    }
    const float max = MaxOfRow(team, logits);
    float sum = 0;
    logits.ForOwnPacks(team, [&](int column) {
      const Floats values = logits.Load(row, column, /*fill=*/-FLT_MAX);
      DROVER_EACH(i) sum += Exp(values[i] - max);
    });
    sum = team.Sum(sum);
    if (team.lane() == 0) {
      const float logit = logits.Load(row, label)[0];
      loss[row] = std::log(sum) + (max - logit);
      correct[row] = logit == max ? 1 : 0;
    }
    const float factor = scale / sum;
    gradient.ForOwnPacks(team, [&](int column) {
      Floats values = logits.Load(row, column);
      DROVER_EACH(i)
      values[i] = (Exp(values[i] - max) * factor) - (column + i == label ? scale : 0);
      gradient.Store(row, column, values);
    });
  }
};

// What the losses against a teacher share.
struct TeacherRows {
  Matrix student, teacher, gradient;
  const int32_t* counted;
  float scale;
  float* values;

  template <typename Team>
  DROVER_PORTABLE bool Skips(const Team& team) const {
    if (team.lane() == 0) values[team.index()] = 0;
    return counted[team.index()] == 0;
  }

  // Calls function(s, t) for each of this lane's elements.
  template <typename Team, typename Function>
  DROVER_PORTABLE void ForOwn(const Team& team, const Function& function) const {
    student.ForOwnPacks(team, [&](int column) {
      const Floats s = student.Load(team.index(), column);
      const Floats t = teacher.Load(team.index(), column);
      DROVER_EACH(i) {
        if (column + i < student.width) function(s[i], t[i]);
      }
    });
  }

  // Records the row's loss, and adds slope(s, t) to each element's gradient.
  template <typename Team, typename Slope>
  DROVER_PORTABLE void Finish(const Team& team, float loss, const Slope& slope) const {
    if (team.lane() == 0) values[team.index()] = loss;
    gradient.ForOwnPacks(team, [&](int column) {
      const Floats s = student.Load(team.index(), column);
      const Floats t = teacher.Load(team.index(), column);
      Floats sums = gradient.Load(team.index(), column);
      DROVER_EACH(i) sums[i] += scale * slope(s[i], t[i]);
      gradient.Store(team.index(), column, sums);
    });
  }
};

struct KlKernel {
  static constexpr int kMostLanes = 512;
  TeacherRows rows;
  float temperature;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    if (rows.Skips(team)) return;
    const float coldness = 1 / temperature;
    const float s_max = MaxOfRow(team, rows.student);
    const float t_max = MaxOfRow(team, rows.teacher);
    float s_sum = 0;
    float t_sum = 0;
    float gaps = 0;
    rows.ForOwn(team, [&](float s, float t) {
      const float weight = Exp((t - t_max) * coldness);
      s_sum += Exp((s - s_max) * coldness);
      t_sum += weight;
      gaps += weight * ((t - t_max) - (s - s_max));
    });
    s_sum = team.Sum(s_sum);
    t_sum = team.Sum(t_sum);
    const float loss = KlFromSums(s_sum, t_sum, team.Sum(gaps), temperature);
    const float s_factor = temperature / s_sum;
    const float t_factor = temperature / t_sum;
    rows.Finish(team, loss, [&](float s, float t) {
      return (Exp((s - s_max) * coldness) * s_factor) - (Exp((t - t_max) * coldness) * t_factor);
    });
  }
};

struct CosineKernel {
  static constexpr int kMostLanes = 256;
  TeacherRows rows;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    if (rows.Skips(team)) return;
    float ss = 0;
    float tt = 0;
    float st = 0;
    rows.ForOwn(team, [&](float s, float t) {
      ss += s * s;
      tt += t * t;
      st += s * t;
    });
    ss = team.Sum(ss) + kCosineEpsilon;
    tt = team.Sum(tt) + kCosineEpsilon;
    const float t_factor = 1 / std::sqrt(ss * tt);
    const float cosine = team.Sum(st) * t_factor;
    const float s_factor = cosine / ss;
    rows.Finish(team, 1 - cosine,
                [&](float s, float t) { return (s * s_factor) - (t * t_factor); });
  }
};

}  // namespace drover
