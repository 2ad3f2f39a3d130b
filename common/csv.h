// Writes the cells of CSV and TSV files.
#pragma once

#include <string>

namespace drover {

// Returns `text` as a cell, in quotation marks if it needs them. A text that a spreadsheet would
// run as a formula gets an apostrophe before it.
std::string CsvCell(std::string text);

}  // namespace drover
