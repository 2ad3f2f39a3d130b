#pragma once

#include <string>

namespace drover {

// "drover VERSION (cpu)" or "(cuda)", then a line for each library that it was built with.
std::string VersionText();

}  // namespace drover
