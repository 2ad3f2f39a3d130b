// Merged into retention.h, which new code should include.
#pragma once

#include "coordinator/checkpoint/retention.h"
