// Some versions exist only as constants in machine code, such as the number that cudnnGetVersion returns. This is no
// disassembler: it matches the few instruction patterns by which compilers for x86-64 and aarch64 load or store a
// constant.
#include "binary/constants.h"

#include <array>
#include <map>
#include <optional>

#include "base/bytes.h"
#include "base/limits.h"

namespace cuwhy {
namespace {

using Numbers = std::vector<std::uint32_t>;

constexpr std::uint64_t longest_function = 16 * limits::kib;
constexpr std::uint64_t callee_size = 64;
constexpr std::uint8_t x86_mov_eax = 0xB8;
constexpr std::uint8_t x86_mov_edi = 0xBF;
constexpr std::uint8_t x86_mov_to_memory = 0xC7;
constexpr std::uint8_t x86_call = 0xE8;
constexpr std::uint8_t x86_return = 0xC3;

std::string copy_code(Ranges& ranges, const Extent& extent) {
  const std::uint64_t left = ranges.size() - std::min(extent.offset, ranges.size());
  return std::string(ranges.peek({extent.offset, std::min({extent.size, longest_function, left})}));
}

/// A PE export has no size, but Microsoft's linker fills the gap behind a function with breakpoints.
std::string copy_function(Ranges& ranges, const ObjectFile& file, const Extent& extent) {
  std::string code = copy_code(ranges, extent);
  const std::size_t last = file.header().format == Format::pe ? code.find("\xC3\xCC") : std::string::npos;
  if (last != std::string::npos) code.resize(last + 1);
  return code;
}

bool is_arm(const ObjectFile& file) { return file.header().cpu.machine == Cpu::aarch64; }
bool is_x86(const ObjectFile& file) { return file.header().cpu.machine == Cpu::x86_64; }
bool is_x86_mov_to_register(std::uint8_t opcode) { return (opcode & 0xF8U) == x86_mov_eax; }

struct ArmConstant {
  std::uint64_t value;
  std::uint32_t target;
  std::uint64_t position;
};

/// MOVZ, with the MOVKs on the same register that follow within a few instructions.
std::vector<ArmConstant> arm_constants(const Bytes& code) {
  constexpr std::uint64_t scope = 32;
  const auto immediate = [](std::uint32_t word) {
    return std::uint64_t{(word >> 5U) & 0xFFFFU} << (16 * ((word >> 21U) & 3U));
  };
  std::vector<ArmConstant> constants;
  for (std::uint64_t at = 0; at + 4 <= code.size(); at += 4) {
    const std::uint32_t word = code.u32(at);
    if ((word & 0x7F800000U) != 0x52800000U) continue;
    ArmConstant constant{immediate(word), word & 31U, at};
    for (std::uint64_t next = at + 4; next + 4 <= std::min(code.size(), at + scope); next += 4) {
      const std::uint32_t later = code.u32(next);
      if ((later & 31U) != constant.target) continue;
      if ((later & 0x7F800000U) != 0x72800000U) break;
      constant.value |= immediate(later);
    }
    constants.push_back(constant);
  }
  return constants;
}

Numbers direct_stores(const ObjectFile& file, const Bytes& code) {
  Numbers numbers;
  if (is_arm(file)) {
    constexpr std::uint64_t scope = 32;
    for (const ArmConstant& constant : arm_constants(code)) {
      for (std::uint64_t at = constant.position; at + 4 <= std::min(code.size(), constant.position + scope); at += 4) {
        const bool stores_it = (code.u32(at) & 0xFFFFFC1FU) == (0xB9000000U | constant.target);
        if (stores_it) numbers.push_back(static_cast<std::uint32_t>(constant.value));
      }
    }
  }
  for (std::uint64_t at = 0; is_x86(file) && at + 6 <= code.size(); ++at) {
    const std::uint8_t operand = code.u8(at + 1);
    if (code.u8(at) == x86_mov_to_memory && operand < 8 && operand != 4 && operand != 5)
      numbers.push_back(code.u32(at + 2));
  }
  return numbers;
}

std::vector<std::uint64_t> callees(const ObjectFile& file, const Bytes& code, std::uint64_t address) {
  std::vector<std::uint64_t> targets;
  const auto add = [&](std::uint64_t from, std::int64_t distance) {
    targets.push_back(address + from + static_cast<std::uint64_t>(distance));
  };
  for (std::uint64_t at = 0; is_arm(file) && at + 4 <= code.size(); at += 4) {
    if ((code.u32(at) & 0x7C000000U) == 0x14000000U) add(at, static_cast<std::int32_t>(code.u32(at) << 6U) / 16);
  }
  for (std::uint64_t at = 0; is_x86(file) && at + 5 <= code.size(); ++at) {
    if ((code.u8(at) & 0xFEU) == x86_call) add(at + 5, static_cast<std::int32_t>(code.u32(at + 1)));
  }
  return targets;
}

/// Two 32-bit numbers, major then minor, as compilers pack them into one 64-bit constant.
void add_packed(std::vector<Version>& versions, std::uint64_t packed) {
  constexpr std::uint64_t largest_part = 99;
  const std::uint64_t major = packed & 0xFFFFFFFFU;
  if (major >= 1 && major <= largest_part && packed >> 32U <= largest_part) {
    versions.push_back({static_cast<int>(major), static_cast<int>(packed >> 32U)});
  }
}

/// Newer compilers keep the pair in the read-only data: ADRP, then a load from that page or an ADD to it.
void add_arm_pooled(std::vector<Version>& versions, Ranges& ranges, const ObjectFile& file, const Bytes& code,
                    std::uint64_t address) {
  constexpr std::uint64_t scope = 48;
  const auto data = file.constant_data();
  for (std::uint64_t at = 0; at + 4 <= code.size(); at += 4) {
    const std::uint32_t word = code.u32(at);
    if ((word & 0x9F000000U) != 0x90000000U) continue;
    const auto pages = static_cast<std::int32_t>((word >> 5U << 2U | (word >> 29U & 3U)) << 11U) / 2048;
    const std::uint64_t page = ((address + at) & ~0xFFFULL) + static_cast<std::uint64_t>(std::int64_t{pages} * 4096);
    for (std::uint64_t next = at + 4; next + 4 <= std::min(code.size(), at + scope); next += 4) {
      const std::uint32_t use = code.u32(next);
      const bool loads = (use & 0xFBC00000U) == 0xF9400000U;
      if ((use >> 5U & 31U) != (word & 31U) || (!loads && (use & 0xFFC00000U) != 0x91000000U)) continue;
      const auto offset = file.offset_of(page + std::uint64_t{use >> 10U & 0xFFFU} * (loads ? 8 : 1));
      if (offset && find_where(data, [&](const Extent& each) { return each.holds({*offset, 8}); }))
        add_packed(versions, Bytes(ranges.peek({*offset, 8})).u64(0));
      break;
    }
  }
}

/// Older compilers store major, minor and patch into the frame one by one.
void add_arm_stored(std::vector<Version>& versions, const Bytes& code) {
  constexpr std::uint32_t zero_register = 31;
  constexpr std::uint32_t frame_register = 29;
  constexpr std::ptrdiff_t scratch_registers = 19;
  std::array<std::optional<std::uint32_t>, 32> registers;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> slots;
  for (std::uint64_t at = 0; at + 4 <= code.size(); at += 4) {
    const std::uint32_t word = code.u32(at);
    const std::uint32_t first = word & 31U;
    const std::uint32_t base = word >> 5U & 31U;
    const auto store = [&](std::uint32_t slot, std::uint32_t source) {
      const auto value = source == zero_register ? std::optional(0U) : registers.at(source);
      if (value && base >= frame_register) slots.try_emplace({base, slot}, *value);
    };
    if ((word & 0x7FE00000U) == 0x52800000U) {  // MOVZ
      registers.at(first) = word >> 5U & 0xFFFFU;
    } else if ((word & 0xFFC00000U) == 0xB9000000U) {  // STR of 32 bits
      store(word >> 10U & 0xFFFU, first);
    } else if ((word & 0xFFC00000U) == 0xF9000000U) {  // STR of 64
      store((word >> 10U & 0xFFFU) * 2, first);
      if (registers.at(first)) store((word >> 10U & 0xFFFU) * 2 + 1, zero_register);
    } else if ((word & 0xFFE00000U) == 0x29000000U) {  // STP of 32
      store(word >> 15U & 0x3FU, first);
      store((word >> 15U & 0x3FU) + 1, word >> 10U & 31U);
    } else if ((word & 0xFC000000U) == 0x94000000U) {  // BL
      std::fill_n(registers.begin(), scratch_registers, std::nullopt);
    } else {
      registers.at(first).reset();
    }
  }
  for (const auto& [place, major] : slots) {
    const auto minor = slots.find({place.first, place.second + 1});
    if (minor != slots.end() && slots.contains({place.first, place.second + 2}))
      add_packed(versions, major | std::uint64_t{minor->second} << 32U);
  }
}

void add_x86_packed(std::vector<Version>& versions, Ranges& ranges, const ObjectFile& file, const Bytes& code,
                    std::uint64_t address) {
  for (std::uint64_t at = 0; at + 20 <= code.size(); ++at) {
    const bool wide = (code.u8(at) & 0xFAU) == 0x48;
    if (wide && is_x86_mov_to_register(code.u8(at + 1))) add_packed(versions, code.u64(at + 2));
    const bool load_or_address = code.u8(at + 1) == 0x8B || code.u8(at + 1) == 0x8D;
    if (wide && load_or_address && (code.u8(at + 2) & 0xC7U) == 0x05) {
      const auto offset =
          file.offset_of(address + at + 7 + static_cast<std::uint64_t>(static_cast<std::int32_t>(code.u32(at + 3))));
      const auto data = file.constant_data();
      if (offset && find_where(data, [&](const Extent& each) { return each.holds({*offset, 8}); })) {
        add_packed(versions, Bytes(ranges.peek({*offset, 8})).u64(0));
      }
    }
    constexpr std::uint16_t store_in_frame = 0x85C7;
    if (code.u16(at) == store_in_frame && code.u16(at + 10) == store_in_frame &&
        code.u32(at + 12) == code.u32(at + 2) + 4) {
      add_packed(versions, code.u32(at + 6) | std::uint64_t{code.u32(at + 16)} << 32U);
    }
  }
}

/// Microsoft's compiler stores major, minor and patch on the stack one by one, and a zero minor with the major.
void add_x86_stacked(std::vector<Version>& versions, const Bytes& code) {
  constexpr std::uint64_t store_on_stack = 0x2444C7;
  constexpr std::uint8_t widens = 0x48;
  for (std::uint64_t at = 1; at + 16 <= code.size(); ++at) {
    if (code.number(at, 3) != store_on_stack || code.number(at + 8, 3) != store_on_stack) continue;
    const int distance = code.u8(at + 11) - code.u8(at + 3);
    if (distance == 8 && code.u8(at - 1) == widens) add_packed(versions, code.u32(at + 4));
    if (distance == 4) add_packed(versions, code.u32(at + 4) | std::uint64_t{code.u32(at + 12)} << 32U);
  }
}

/// clang folds the comparison away, but passes major, minor and patch one by one to be printed.
void add_x86_printed(std::vector<Version>& versions, const Bytes& code) {
  constexpr std::uint64_t widest_gap = 48;
  std::vector<int> run;
  std::uint64_t last = 0;
  for (std::uint64_t at = 0; at + 5 <= code.size(); ++at) {
    const bool zero = code.u16(at) == 0xFF31;  // xor edi, edi
    if (!zero && (code.u8(at) != x86_mov_edi || code.u32(at + 1) > 99)) continue;
    if (at - last > widest_gap) run.clear();
    last = at;
    run.push_back(zero ? 0 : static_cast<int>(code.u32(at + 1)));
    if (run.size() == 3) versions.push_back({run[0], run[1]});
  }
}

}  // namespace

Numbers loaded_constants(Ranges& ranges, const ObjectFile& file, const Located& function) {
  const std::string copy = copy_function(ranges, file, function.extent);
  const Bytes code(copy);
  Numbers numbers;
  if (is_arm(file)) {
    for (const ArmConstant& constant : arm_constants(code))
      numbers.push_back(static_cast<std::uint32_t>(constant.value));
  }
  for (std::uint64_t at = 0; is_x86(file) && at + 5 <= code.size(); ++at) {
    if (is_x86_mov_to_register(code.u8(at))) numbers.push_back(code.u32(at + 1));
  }
  return numbers;
}

Numbers stored_constants(Ranges& ranges, const ObjectFile& file, const Located& function) {
  const std::string copy = copy_function(ranges, file, function.extent);
  Numbers numbers = direct_stores(file, Bytes(copy));
  if (std::ranges::any_of(numbers, [](std::uint32_t number) { return number >= 1000; })) return numbers;
  for (const std::uint64_t callee : callees(file, Bytes(copy), function.address)) {
    if (const auto offset = file.offset_of(callee))
      append(numbers, direct_stores(file, Bytes(copy_function(ranges, file, {*offset, callee_size}))));
  }
  return numbers;
}

Numbers returned_constants(Ranges& ranges, const ObjectFile& file) {
  Numbers numbers;
  for (const Extent& section : file.code()) {
    const Extent start{section.offset, std::min(section.size, 4 * limits::mib)};
    ranges.expect_dense(start);
    const Bytes code(ranges.peek(start));
    if (is_arm(file)) {
      for (const ArmConstant& constant : arm_constants(code)) {
        if (constant.target == 0) numbers.push_back(static_cast<std::uint32_t>(constant.value));
      }
    }
    for (std::uint64_t at = 0; is_x86(file) && at + 7 <= code.size(); ++at) {
      if (code.u8(at) != x86_mov_eax && code.u8(at) != x86_mov_edi) continue;
      constexpr std::uint8_t pop_frame = 0x5D;
      const std::uint8_t next = code.u8(code.u8(at + 5) == pop_frame ? at + 6 : at + 5);
      if (code.u8(at) == x86_mov_eax ? next == x86_return : (next & 0xFEU) == x86_call)
        numbers.push_back(code.u32(at + 1));
    }
  }
  return numbers;
}

std::vector<Version> version_constants(Ranges& ranges, const ObjectFile& file, const Located& function) {
  const std::string copy = copy_code(ranges, function.extent);
  const Bytes code(copy);
  std::vector<Version> versions;
  if (is_arm(file)) {
    for (const ArmConstant& constant : arm_constants(code)) {
      if (constant.value >> 32U != 0) add_packed(versions, constant.value);
    }
    add_arm_stored(versions, code);
    add_arm_pooled(versions, ranges, file, code, function.address);
  } else if (is_x86(file) && file.header().format == Format::pe) {
    add_x86_stacked(versions, code);
  } else if (is_x86(file)) {
    add_x86_packed(versions, ranges, file, code, function.address);
    add_x86_printed(versions, code);
    // Before 1.8, TensorFlow compares and prints one number, such as 7004.
    for (std::uint64_t at = 0; at + 5 <= code.size(); ++at) {
      const std::uint32_t number = code.u32(at + 1);
      if (code.u8(at) == x86_mov_edi && number >= 5000 && number < 8000) {
        versions.push_back({static_cast<int>(number / 1000), static_cast<int>(number % 1000 / 100)});
      }
    }
  }
  return versions;
}

}  // namespace cuwhy
