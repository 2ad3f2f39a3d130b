#include "trainer/activity_clock.h"

#include <algorithm>
#include <utility>

namespace drover {

ActivityClock::ActivityClock() {
  beat_.set_activity("starting");
  beat_.mutable_seconds()->Resize(TimeCategory_ARRAYSIZE, 0);
}

void ActivityClock::Switch(int64_t step, TimeCategory use, std::string activity) {
  Read();
  beat_.set_step(step);
  beat_.set_use(use);
  beat_.set_activity(std::move(activity));
}

void ActivityClock::AddComputeTotals(int64_t tokens) {
  const Heartbeat& now = Read();
  const double computed = now.seconds(USE_COMPUTE) - now.compute_totals().seconds();
  ComputeTotals& compute_totals = *beat_.mutable_compute_totals();
  compute_totals.set_steps(compute_totals.steps() + 1);
  compute_totals.set_tokens(compute_totals.tokens() + tokens);
  compute_totals.set_seconds(now.seconds(USE_COMPUTE));

  // Recent sums fade over about ten steps or three seconds, whichever is longer.
  const double elapsed = since_compute_totals_.Lap();
  const double waited = now.seconds(USE_DATA) - std::exchange(data_seconds_, now.seconds(USE_DATA));
  const double kept = 1 - std::min(0.1, elapsed / 3);
  if (compute_totals.steps() == 1) return;  // It includes starting up.
  recent_ = {.tokens = (kept * recent_.tokens) + static_cast<double>(tokens),
             .computed = (kept * recent_.computed) + computed,
             .waited = (kept * recent_.waited) + waited,
             .elapsed = (kept * recent_.elapsed) + elapsed};
  if (recent_.tokens > 0) beat_.set_tokens_per_second(recent_.tokens / recent_.computed);
  beat_.set_data_wait_share(recent_.waited / recent_.elapsed);
}

const Heartbeat& ActivityClock::Read() {
  const int use = beat_.step() > 0 ? beat_.use() : USE_STARTUP;
  beat_.set_seconds(use, beat_.seconds(use) + since_read_.Lap());
  return beat_;
}

}  // namespace drover
