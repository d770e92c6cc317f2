# Installs the man page and the completions, which the program itself prints at install time.

include(GNUInstallDirs)
set(CUWHY_ZSH_COMPLETIONS zsh/site-functions CACHE STRING "Where below share/ zsh's completions go")

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Without CMAKE_CROSSCOMPILING_EMULATOR, the man page and the completions will not be installed")
  return()
endif()

# Installs what `cuwhy ARGN` prints as folder/name.
function(cuwhy_install_output folder name)
  set(output ${PROJECT_BINARY_DIR}/manuals/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manuals)
  string(CONFIGURE [=[
    set(emulator [[@CMAKE_CROSSCOMPILING_EMULATOR@]])
    set(arguments [[@ARGN@]])
    execute_process(COMMAND ${emulator} [[$<TARGET_FILE:cuwhy>]] ${arguments} OUTPUT_FILE [[@output@]]
                    RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      file(REMOVE [[@output@]])
      message(WARNING "@name@ is left out, because cuwhy could not be run: ${status}")
    endif()
  ]=] code @ONLY)
  install(CODE "${code}")
  install(FILES ${output} DESTINATION ${folder} OPTIONAL)
endfunction()

cuwhy_install_output(${CMAKE_INSTALL_DATADIR}/cuwhy cuwhy.ps1 completions powershell)
if(NOT WIN32)
  cuwhy_install_output(${CMAKE_INSTALL_MANDIR}/man1 cuwhy.1 man)
  cuwhy_install_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions cuwhy completions bash)
  cuwhy_install_output(${CMAKE_INSTALL_DATADIR}/${CUWHY_ZSH_COMPLETIONS} _cuwhy completions zsh)
  cuwhy_install_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d cuwhy.fish completions fish)
endif()
