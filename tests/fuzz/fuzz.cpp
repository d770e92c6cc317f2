// libFuzzer's entry. FUZZ_TARGET names the target, and FUZZ_SECONDS ends the run. Both clocks here count processor
// time, as libFuzzer's own do not, so a busy machine neither shortens a run nor fakes a hang.
#include <sys/time.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "targets.h"

namespace {

constexpr int hang_seconds = 20;

void report_hang(int /*signal*/) { std::abort(); }

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const target = std::getenv("FUZZ_TARGET");
  static const char* const seconds = std::getenv("FUZZ_SECONDS");
  if (!target || !cuwhy::has(cuwhy::fuzz::target_names(), target)) {
    std::fprintf(stderr, "set FUZZ_TARGET to one of: %s\n", cuwhy::join(cuwhy::fuzz::target_names(), " ").c_str());
    std::_Exit(2);
  }
  std::signal(SIGPROF, report_hang);
  const itimerval patience{{}, {hang_seconds, 0}};
  setitimer(ITIMER_PROF, &patience, nullptr);
  cuwhy::fuzz::feed(target, {data, size});
  const auto spent = static_cast<std::uint64_t>(std::clock() / CLOCKS_PER_SEC);
  if (seconds && spent >= cuwhy::parse_number(seconds)) std::raise(SIGUSR1);  // libFuzzer's cue to stop in good order
  return 0;
}
