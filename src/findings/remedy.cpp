#include "findings/remedy.h"

namespace cuwhy {

Remedies::Remedies() = default;
Remedies::Remedies(std::initializer_list<Remedy> remedies) : all_(remedies) {}
Remedies::Remedies(const Remedies& other) = default;
Remedies::Remedies(Remedies&& other) noexcept = default;
Remedies& Remedies::operator=(const Remedies& other) = default;
Remedies& Remedies::operator=(Remedies&& other) noexcept = default;
Remedies::~Remedies() = default;

void Remedies::put(Remedy remedy) {
  std::erase_if(all_, [&](const Remedy& each) { return each.index() == remedy.index(); });
  all_.push_back(std::move(remedy));
}

const UseLibraries& Remedies::libraries() const {
  static const UseLibraries none;
  const auto* found = find<UseLibraries>();
  return found ? *found : none;
}

UseLibraries& Remedies::edit_libraries() {
  for (Remedy& remedy : all_) {
    if (auto* found = std::get_if<UseLibraries>(&remedy)) return *found;
  }
  return std::get<UseLibraries>(all_.emplace_back(UseLibraries{}));
}

}  // namespace cuwhy
