#pragma once

#include <cstdint>

namespace cuwhy::catalog {

/// Libraries are named, and drivers numbered, differently on each.
enum class Platform : std::uint8_t { gnu_linux, windows };

}  // namespace cuwhy::catalog
