set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64-static)

# The headers are the host's: Debian's cross compiler searches /usr/include after its own.
include(${CMAKE_CURRENT_LIST_DIR}/cross-cache.cmake)
set(CMAKE_FIND_ROOT_PATH ${cross_cache}/aarch64)
set(CMAKE_EXE_LINKER_FLAGS_INIT "\"-L${cross_cache}/aarch64/usr/lib/aarch64-linux-gnu\"")
