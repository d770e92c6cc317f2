# What is compiled into the catalog: the tables of data/, their index of packages, and the pages of help.

# Has cmake/SCRIPT write OUTPUT from the files that match the patterns in ARGN.
function(cuwhy_generate output script)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${files}" -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/${script}
    DEPENDS ${files} cmake/${script}
    VERBATIM)
endfunction()

cuwhy_generate(indexed_packages.cpp package_index.cmake data/packages/*.toml)
cuwhy_generate(embedded_files.cpp embed.cmake docs/codes/*.md docs/glossary.md src/report/formats/*.css src/report/formats/*.js)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Clang counts a step for each byte of the texts whose lengths it takes.
  set_source_files_properties(${PROJECT_BINARY_DIR}/embedded_files.cpp PROPERTIES COMPILE_OPTIONS -fconstexpr-steps=100000000)
endif()

# The packer runs on the machine that builds, so it is no target of this project.
if(CMAKE_CROSSCOMPILING)
  find_program(CUWHY_BUILD_CXX NAMES c++ g++ clang++ REQUIRED NO_CMAKE_FIND_ROOT_PATH DOC "A compiler for this machine")
  set(build_compiler ${CUWHY_BUILD_CXX})
else()
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}")
  set(build_compiler ${CMAKE_CXX_COMPILER} ${flags})
  if(CMAKE_SYSROOT)
    list(APPEND build_compiler --sysroot=${CMAKE_SYSROOT})
  endif()
  if(CUWHY_STATIC)
    list(APPEND build_compiler -static)  # the compiler's libstdc++ may be newer than the system's
  endif()
endif()
add_custom_command(
  OUTPUT pack_tables
  COMMAND ${build_compiler} -std=c++20 ${PROJECT_SOURCE_DIR}/scripts/lib/pack_tables.cpp -o pack_tables
  DEPENDS scripts/lib/pack_tables.cpp
  VERBATIM)
file(GLOB tables CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} data/*.toml data/packages/*.toml data/wheels/*.toml)
add_custom_command(
  OUTPUT packed_tables.cpp
  COMMAND ${PROJECT_BINARY_DIR}/pack_tables ${PROJECT_BINARY_DIR}/packed_tables.cpp ${tables}
  DEPENDS ${tables} ${PROJECT_BINARY_DIR}/pack_tables
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)

set(generated embedded_files.cpp indexed_packages.cpp packed_tables.cpp)
list(TRANSFORM generated PREPEND ${PROJECT_BINARY_DIR}/)
set_source_files_properties(${generated} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(cuwhy_catalog PRIVATE ${generated})
