cmake_minimum_required(VERSION 3.21)
project(cuwhy VERSION 0.2.0 LANGUAGES CXX)

option(CUWHY_STATIC "Link the program statically" OFF)
option(CUWHY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CUWHY_FUZZ "Instrument for libFuzzer, which needs clang" OFF)
option(CUWHY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
  add_compile_options(-Wno-subobject-linkage)  # GCC takes each included .cpp for a header
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC 12 misjudges std::string's operator+ (GCC bug 105651)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT WIN32)
  # -Os copies with `rep movsb`, which is slow on short strings, and the linker hands its std::string to every folder.
  add_compile_options($<$<CONFIG:Release>:-mstringop-strategy=libcall>)
endif()
if(CUWHY_WERROR)
  add_compile_options(-Werror)
endif()
set(sanitizer_options -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
if(CUWHY_SANITIZE)
  add_compile_options(${sanitizer_options})
  add_link_options(-fsanitize=address,undefined)
endif()
if(CUWHY_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(WIN32)
  add_compile_definitions(WIN32_LEAN_AND_MEAN NOMINMAX NOGDI _WIN32_WINNT=0x0601 LIBARCHIVE_STATIC YAML_CPP_STATIC_DEFINE)
  add_compile_options(-Wa,-mbig-obj)
  add_link_options(-Wl,--stack,8388608 -Wl,--no-insert-timestamp)  # the stack that Linux gives
  set(other_host "_posix(_test)?\\.cpp$")
else()
  set(other_host "_windows(_test)?\\.cpp$")
endif()

# Each folder is a library that links only those before it; scripts/lint holds the includes to the same order.
set(layers base catalog binary source system python machine loader packages findings scenario checks diagnose stacks repair configure logs snapshot report app cli)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|allocator_posix)\\.cpp$|${other_host}")
  set(${layer}_sources ${sources})
  add_library(cuwhy_${layer} STATIC ${sources})
  target_include_directories(cuwhy_${layer} PUBLIC src)
  target_link_libraries(cuwhy_${layer} PUBLIC ${previous})
  set(previous cuwhy_${layer})
endforeach()

# Time goes into reading binaries, logs and tables and into the loader's search. The rest is compiled for size.
foreach(layer catalog system packages findings scenario checks diagnose stacks repair configure report app cli)
  target_compile_options(cuwhy_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
set_source_files_properties(src/base/json.cpp src/base/yaml.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# Whole builds compile each folder as one file, which saves parsing the standard headers a hundred times.
# The files that hold a heavy library stay apart, so that a change elsewhere does not compile it again.
set_source_files_properties(src/base/format.cpp src/base/json.cpp src/base/yaml.cpp src/catalog/toml.cpp src/cli/arguments.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# windows.h defines macros with everyday names, which must not reach other files.
file(GLOB windows_sources CONFIGURE_DEPENDS src/source/host/*_windows.cpp)
set_source_files_properties(${windows_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

include(cmake/catalog.cmake)
target_compile_definitions(cuwhy_cli PRIVATE CUWHY_VERSION="${PROJECT_VERSION}")
target_link_libraries(cuwhy_base PUBLIC yaml-cpp)
target_link_libraries(cuwhy_source PUBLIC archive zstd z)
target_link_libraries(cuwhy_logs PUBLIC re2 pthread)

add_executable(cuwhy src/cli/main.cpp)
target_link_libraries(cuwhy PRIVATE cuwhy_cli)
if(CUWHY_STATIC)
  target_link_libraries(cuwhy_source PUBLIC $<$<NOT:$<BOOL:${WIN32}>>:nettle> zstd bz2 lzma z)
  target_link_options(cuwhy_base INTERFACE -static $<$<CONFIG:Release>:-s>)
endif()
if(CUWHY_STATIC AND NOT WIN32)
  target_sources(cuwhy PRIVATE src/source/host/allocator_posix.cpp)
endif()
install(TARGETS cuwhy)
include(cmake/manuals.cmake)

include(cmake/tests.cmake)
