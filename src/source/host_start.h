#pragma once

#include "base/text.h"

namespace cuwhy::host {

/// Readies the process, and gives its arguments after the program's name, in UTF-8 on Windows. Takes those of main.
Strings start_program(int count, char** arguments);

}  // namespace cuwhy::host
