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

Import Import::of(std::string name) {
  Import symbol;
  symbol.hash = 5381;
  for (const char letter : name) symbol.hash = symbol.hash * 33 + static_cast<unsigned char>(letter);
  symbol.name = std::move(name);
  return symbol;
}

}  // namespace cuwhy
