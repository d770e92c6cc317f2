// Gives files to a fuzz target without libFuzzer, and prints "read" or "refused" for each.
//   fuzz_replay TARGET FILE...
// Without arguments it lists the targets.
#include <cstdio>

#include "source/host/streams.h"
#include "targets.h"

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): an exception is the fault to be shown
  if (count < 2) std::puts(cuwhy::join(cuwhy::fuzz::target_names(), "\n").c_str());
  for (int index = 2; index < count; ++index) {
    std::vector<char> input;
    cuwhy::host::stream(arguments[index],
                        [&](std::string_view piece) { input.insert(input.end(), piece.begin(), piece.end()); });
    input.shrink_to_fit();  // so that AddressSanitizer sees a read past the end
    std::puts(cuwhy::fuzz::feed(arguments[1], {input.data(), input.size()}) ? "read" : "refused");
  }
}
