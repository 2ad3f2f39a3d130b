// Chooses the size for `micro_batch: auto` on a GPU by trial, because an estimate cannot know how
// much memory is free.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "device/device.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"

namespace drover {

// Returns whether the job should call TryMicroBatches. There is no trial on a CPU, where running
// out of memory kills the process, or if the job sets micro_batch or is reproducible.
bool TriesMicroBatches(const Job& job, const Hardware& hardware);

// Returns a micro-batch size for each of the job's sequence lengths, for Hardware::micro_batches.
// Trains on and scores a random batch of the estimated size, and halves the size for as long as
// memory runs out, passing a message to `note` each time. A size of 1 is not tried: the first step
// shows whether it fits.
//
// Call this before creating the optimizer, whose memory it reserves during the trial. It runs no
// collective, leaves the model's weights unchanged and zeroes the gradient.
std::map<int, int> TryMicroBatches(
    const Job& job, const Hardware& hardware, int workers, const Model& model,
    const std::function<std::unique_ptr<Objective>()>& make_objective,
    const std::function<void(std::string)>& note);

}  // namespace drover
