// Settles `micro_batch: auto` on a GPU by trying it, since an estimate cannot know what is free.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "device/device.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"

namespace drover {

// Not on a CPU, where running out of memory ends the process, nor where the job fixes the size.
bool TriesMicroBatches(const Job& job, const Hardware& hardware);

// Returns a size for each of the job's lengths, as Hardware::micro_batches. It trains on and scores
// a batch of the estimated size, and halves that for as long as memory runs out, with a `note` each
// time. A size of 1 is not tried: the first step shows whether it fits.
//
// Call it before making the optimizer, whose memory it sets aside. It uses no collective, and
// leaves the model's weights as they were and its gradient at zero.
std::map<int, int> TryMicroBatches(
    const Job& job, const Hardware& hardware, int workers, const Model& model,
    const std::function<std::unique_ptr<Objective>()>& make_objective,
    const std::function<void(std::string)>& note);

}  // namespace drover
