#include "repair/routes/nvidia_packages.h"

#include "base/format.h"
#include "catalog/embedded.h"
#include "repair/routes/routes.h"

namespace cuwhy {
namespace {

std::string toolkit_root(const Version& cuda) { return format("/usr/local/cuda-{}", cuda); }

Version cudnn_since(std::string_view way) {
  return catalog::version_at(catalog::table("repositories")["cudnn_since"], way);
}

}  // namespace

bool has_repository(const Files& files, const std::string& address) {
  const auto names_it = [&](const std::string& line) { return contains(before(line, "#"), after(address, ".com")); };
  for (const std::string_view pattern :
       {"apt/sources.list", "apt/sources.list.d/*.list", "apt/sources.list.d/*.sources", "yum.repos.d/*.repo"}) {
    for (const std::string& file : files.glob("/etc", pattern)) {
      if (std::ranges::any_of(lines(files.text(file)), names_it)) return true;
    }
  }
  return false;
}

std::string toolkit_ending(const Version& cuda) { return format("-{}-{}", cuda.major(), cuda.minor()); }

std::string cudnn_ending(const Version& cudnn, const Version& cuda) {
  return cudnn.major() >= cudnn_since("cuda_in_name").major() ? format("-cuda-{}", cuda) : "";
}

bool has_headers_package(const Version& cudnn) { return cudnn >= cudnn_since("headers_package"); }

std::string libcublas10_version(const Version& cuda) {
  return catalog::table("repositories")["libcublas10"][cuda.first(2).text()].text();
}

void place_compiler(const Version& cuda, Action& action) {
  append(action.adds, describe_compiler_tools(toolkit_root(cuda)));
  action.adds.push_back({toolkit_root(cuda) + "/version.txt", nullptr, format("CUDA Version {}", cuda)});
}

void place_library(const Machine& machine, const std::string& stem, const Version& cuda, Action& action) {
  const std::string folder = toolkit_root(cuda) + "/lib64";
  append(action.adds, describe_package(machine, folder, stem, cuda, "$ORIGIN"));
  action.adds.push_back({format("/etc/ld.so.conf.d/cuda{}.conf", toolkit_ending(cuda)), nullptr, folder + "\n"});
}

}  // namespace cuwhy
