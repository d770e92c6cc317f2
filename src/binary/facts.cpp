#include "binary/facts.h"

namespace cuwhy {

std::string Cpu::name() const {
  switch (machine) {
    case i386: return "i386";
    case ppc64: return big_endian ? "ppc64" : "ppc64le";
    case arm: return "arm";
    case x86_64: return bits == 64 ? "x86_64" : "x32";
    case aarch64: return "aarch64";
    default: return "processor type " + std::to_string(machine);
  }
}

std::uint32_t Import::hash_of(std::string_view name) {
  // GNU's hash, four letters at a time, as each step has to wait for the one before.
  const auto letter = [&](std::size_t at) -> std::uint32_t { return static_cast<unsigned char>(name[at]); };
  std::uint32_t hash = 5381;
  std::size_t at = 0;
  for (; at + 4 <= name.size(); at += 4) {
    hash = hash * (33 * 33 * 33 * 33) +
           (letter(at) * (33 * 33 * 33) + letter(at + 1) * (33 * 33) + letter(at + 2) * 33 + letter(at + 3));
  }
  for (; at < name.size(); ++at) hash = hash * 33 + letter(at);
  return hash;
}

}  // namespace cuwhy
