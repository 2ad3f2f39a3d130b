// Finds the columns that hold the texts and the label, in a file with one row for each example.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "dataloader/formats/records.h"
#include "dataloader/task/column_choice.h"

namespace drover {

// Whether a table has a header, as --header and --no-header say.
enum class HeaderChoice : uint8_t { kDetect, kPresent, kAbsent };

// What the first example of a table might really be.
enum class HeaderDoubt : uint8_t { kNone, kHeader, kSecondHeader };

// Whether any task looks for a column of this name, ignoring case.
bool IsUsualColumnName(std::string_view name);

// Chooses the columns of one file from its first record. If the user left the choice of a
// user-defined task's text to Drover, it also checks that no unused column holds prose,
// which would be text that the model should have seen. Each error names the flag that resolves it.
class ColumnFinder {
 public:
  // Marks a file of texts to predict on.
  struct Unlabelled {
    std::optional<bool> pairs;  // Whether the model reads two texts, if that is known.
  };

  // `given` holds the columns that the user named. The finder fills in the empty ones.
  ColumnFinder(Task task, Columns given, HeaderChoice header,
               std::optional<Unlabelled> unlabelled = std::nullopt)
      : task_(task), given_(std::move(given)), header_(header), unlabelled_(unlabelled) {}

  // Returns the handler with which to read the file, except for its `take`. It refers to this
  // object.
  RecordHandler MakeHandler();

  // Whether `field` is a usual name for a column, or one that the user gave.
  bool IsColumnName(std::string_view field) const;

  // Takes the first row of a table, and returns whether it is a header. If it is, columns that the
  // user gave by number get their names from it.
  bool TakeFirstRow(const Row& first);

  // Takes the file's next record. Returns an error if the first record lacks a text column, or once
  // enough records show that there is no label column, or prose in an unused column.
  absl::Status Add(const Record& record);

  // Makes the checks for which the file was too short for Add to decide. Call it at the file's end.
  absl::Status Finish(const Path& file) const;

  // What the first example might really be, once TakeFirstRow has been called.
  HeaderDoubt header_doubt() const { return header_doubt_; }

  // The chosen columns. Empty until a record has had a label column.
  const std::optional<Columns>& chosen() const { return chosen_; }

 private:
  bool LooksLikeHeader(const Row& first) const;
  absl::Status CheckHeaderIsUnambiguous() const;
  absl::Status CheckUnusedColumns() const;
  absl::Status CheckNotWordByWord(const Record& record);
  absl::Status Choose(const Record& record);
  absl::Status CheckNoNewColumn(const Record& record) const;

  Task task_;
  Columns given_;
  HeaderChoice header_;
  std::optional<Unlabelled> unlabelled_;
  HeaderDoubt header_doubt_ = HeaderDoubt::kNone;
  bool header_has_id_ = false;
  absl::Status missing_column_;  // The error for the first record, if that lacked a column.
  int records_without_column_ = 0;
  std::set<std::string> first_fields_;  // Those with values, up to the record that decided.
  std::optional<Columns> chosen_;
  bool checks_unused_ = false;
  int sampled_records_ = 0;
  std::map<std::string, int> prose_values_by_column_;
  // For the columns that the first record's value kept from being a class: how many later values
  // are 0, and how many are 1.
  std::map<std::string, std::array<int, 2>> indicators_by_column_;
  int single_word_records_ = 0;  // In a row, from the first on. -1 after any other record.
};

}  // namespace drover
