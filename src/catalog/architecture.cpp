#include "catalog/architecture.h"
#include "catalog/cuda.h"

#include <tuple>

namespace cuwhy {

std::optional<Architecture> Architecture::parse(std::string_view text) {
  Architecture architecture;
  architecture.ptx = text.starts_with("compute_");
  if (!architecture.ptx && !text.starts_with("sm_")) return std::nullopt;
  text = after(text, "_");
  if (text.ends_with('a') || text.ends_with('f')) {
    architecture.suffix = text.back();
    text.remove_suffix(1);
  }
  const auto number = parse_number(text);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  architecture.number = static_cast<int>(*number);
  return architecture;
}

std::string Architecture::text() const {
  return (ptx ? "compute_" : "sm_") + std::to_string(number) + (suffix == 0 ? "" : std::string(1, suffix));
}

bool Architecture::runs_on(const Version& gpu) const {
  if (const catalog::GpuFamily* family = catalog::gpu_family(gpu); family && family->former == capability())
    return true;
  if (suffix == 'a') return gpu == capability();
  return gpu >= capability() && ((ptx && suffix == 0) || gpu.major() == capability().major());
}

std::strong_ordering Architecture::operator<=>(const Architecture& other) const {
  return std::tie(ptx, number, suffix) <=> std::tie(other.ptx, other.number, other.suffix);
}

Architectures architectures_in(std::string_view text) {
  Architectures found;
  for (const std::string& word : words(text, " ,;'\"[]=\\")) {
    if (const auto architecture = Architecture::parse(word)) add_once(found, *architecture);
  }
  std::ranges::sort(found);
  return found;
}

Strings texts_of(const Architectures& architectures) {
  Strings texts;
  for (const Architecture& architecture : architectures) texts.push_back(architecture.text());
  return texts;
}

}  // namespace cuwhy
