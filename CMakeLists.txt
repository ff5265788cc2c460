cmake_minimum_required(VERSION 3.25)
project(awaitscope VERSION 0.1.0 LANGUAGES C)

option(AWAITSCOPE_WERROR "Treat warnings as errors" OFF)
option(AWAITSCOPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(AWAITSCOPE_FUZZ "Instrument for libFuzzer, which needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${AWAITSCOPE_WERROR})

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers)
if(AWAITSCOPE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(AWAITSCOPE_FUZZ)
  # Clang counts adding 0 to a null pointer as an overflow, which every empty vector's end does.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
enable_testing()

add_subdirectory(runtime-hooks)
add_subdirectory(dwarfgen)
add_subdirectory(engine)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(probes)
endif()
add_subdirectory(inspector)
add_subdirectory(gdb)
add_subdirectory(packaging)
add_subdirectory(examples/c_api)
add_subdirectory(tests/unit)
add_subdirectory(tests/fuzz)
add_subdirectory(tests/bench)

install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
