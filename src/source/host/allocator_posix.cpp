// A run makes some 200,000 short strings and small nodes, and glibc's malloc takes a lock for many of them once there
// are two threads. Here each thread keeps a free list for each small size. tcmalloc gained less than half as much.
// Large blocks, and all that does not fit into the pool, still come from malloc. Only the static program links this.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "source/host/start.h"

namespace {

constexpr std::size_t step = 16;
constexpr std::size_t largest = 1024;
constexpr std::size_t page_size = 8192;
constexpr std::size_t huge_page_size = 2U << 20U;
constexpr std::size_t pool_size = 128U << 20U;

struct Block {
  Block* next;
};
struct SizeClass {
  Block* freed;
  char* fresh;
  char* end;
};

char* pool = nullptr;
std::atomic<std::size_t> pages_taken = 0;
std::array<std::uint8_t, pool_size / page_size> steps_of_page;
thread_local std::array<SizeClass, largest / step + 1> classes;

bool is_limited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

char* next_huge_page(char* place) { return place + -reinterpret_cast<std::uintptr_t>(place) % huge_page_size; }

/// Announces the second and third huge page. The pool and the heap fill at about the same pace, so they take turns.
void announce(char* start, std::size_t turn) {
  cuwhy::host::memory_soon_needed.at(turn) = {start + huge_page_size, huge_page_size};
  cuwhy::host::memory_soon_needed.at(turn + 2) = {start + 2 * huge_page_size, huge_page_size};
}

void map_pool() {
  void* start = mmap(nullptr, pool_size + huge_page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return;
  pool = next_huge_page(static_cast<char*>(start));
  madvise(pool, pool_size, MADV_HUGEPAGE);
  announce(pool, 0);
}

/// Has malloc take its heap in one piece and keep it: while threads run, each change of a mapping stops them all.
void grow_heap() {
#ifdef M_TOP_PAD
  constexpr int heap_size = 12 << 20;
  mallopt(M_TOP_PAD, heap_size);
  mallopt(M_TRIM_THRESHOLD, 2 * heap_size);
  mallopt(M_MMAP_THRESHOLD, huge_page_size);
  constexpr std::size_t too_large_for_now = huge_page_size / 8;
  char* const start = static_cast<char*>(std::malloc(too_large_for_now));
  if (!start) return;
  // The heap starts anywhere, and what lies before its first whole huge page is left unused.
  char* const aligned = next_huge_page(start + too_large_for_now);
  madvise(aligned, static_cast<char*>(sbrk(0)) - aligned, MADV_HUGEPAGE);
  announce(aligned, 1);
  [[maybe_unused]] static void* const volatile unused = std::malloc(aligned - start - too_large_for_now);
#endif
}

/// Huge pages spare two thousand page faults. Under a ulimit nothing is set aside, since it would count in full.
[[gnu::constructor]] void set_memory_aside() {
  if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return;
  map_pool();
  grow_heap();
}

bool take_page(std::size_t steps) {
  if (!pool || pages_taken >= steps_of_page.size()) return false;
  const std::size_t page = pages_taken++;
  if (page >= steps_of_page.size()) return false;
  steps_of_page[page] = static_cast<std::uint8_t>(steps);
  classes[steps].fresh = pool + page * page_size;
  classes[steps].end = classes[steps].fresh + page_size - page_size % (steps * step);
  return true;
}

}  // namespace

void* operator new(std::size_t size) {
  if (size != 0 && size <= largest) {
    const std::size_t steps = (size + step - 1) / step;
    SizeClass& own = classes[steps];
    if (Block* block = own.freed) {
      own.freed = block->next;
      return block;
    }
    if (own.fresh != own.end || take_page(steps)) {
      own.fresh += steps * step;
      return own.fresh - steps * step;
    }
  }
  void* block = std::malloc(size);
  if (!block) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(pool);
  if (!pool || offset >= pool_size) {
    std::free(block);
    return;
  }
  SizeClass& own = classes[steps_of_page[offset / page_size]];
  own.freed = new (block) Block{own.freed};
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
