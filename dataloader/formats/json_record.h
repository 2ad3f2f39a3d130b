#pragma once

#include "dataloader/formats/documents.h"
#include "dataloader/formats/json_stream.h"

namespace drover {

// Takes a document out of each JSON record of one file. A record is a string, or an object whose
// text field is a string or a list of them. The first object decides which field that is.
// `documents` must outlive the result.
JsonSink JsonDocuments(Documents& documents);

}  // namespace drover
