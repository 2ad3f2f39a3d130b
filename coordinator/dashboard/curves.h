// The numbers of metrics.jsonl, by column.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/json.h"
#include "common/ranges.h"
#include "coordinator/dashboard/line_follower.h"

namespace drover::dashboard {

// The lines of one kind. Steps only go up.
class Table {
 public:
  struct Cell {
    std::string_view name;
    float value = 0;
  };

  // Replaces any rows from `step` on.
  void AddRow(int64_t step, std::span<const Cell> cells);

  const std::vector<int64_t>& steps() const { return steps_; }

  // The last `count` values, or as many as there are. NaN where a line had none.
  std::span<const float> Last(std::string_view name, size_t count) const;

  // Each column's CURVE of docs/dashboard.md, for the rows whose steps are in `range`.
  Json Downsample(Range range, int64_t points) const;

 private:
  struct Column {
    std::string name;
    std::vector<float> values;
  };

  std::vector<int64_t> steps_;
  std::vector<Column> columns_;
};

// Follows one metrics.jsonl. Not thread-safe.
class Curves {
 public:
  explicit Curves(Path metrics) : follower_(std::move(metrics)) {}

  // Catches up with the file. Lines that make no sense are left out.
  void Refresh();

  const Table& train() const { return train_; }
  const Table& eval() const { return eval_; }

 private:
  LineFollower follower_;
  Table train_;
  Table eval_;
};

// Of the values that are not NaN. The mean of none is NaN.
double Sum(std::span<const float> values);
double Mean(std::span<const float> values);

}  // namespace drover::dashboard
