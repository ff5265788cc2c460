include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)

# Debian 12's libdwarf has no pkg-config file. Later versions keep the producer in libdwarfp.
find_path(LIBDWARF_INCLUDE_DIRECTORY libdwarf.h PATH_SUFFIXES libdwarf libdwarf-2 libdwarf-0 REQUIRED)
find_library(LIBDWARF_LIBRARY dwarf REQUIRED)
set(libdwarf ${LIBDWARF_LIBRARY})
if(EXISTS ${LIBDWARF_INCLUDE_DIRECTORY}/libdwarfp.h)
  find_library(LIBDWARFP_LIBRARY dwarfp REQUIRED)
  list(PREPEND libdwarf ${LIBDWARFP_LIBRARY})
endif()

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
add_library(awaitscope_dwarfgen STATIC ${sources})
target_include_directories(awaitscope_dwarfgen SYSTEM PRIVATE ${LIBDWARF_INCLUDE_DIRECTORY})
awaitscope_install_library(dwarfgen TARGET awaitscope_dwarfgen HEADERS include THREADS SHARED
                           DESCRIPTION "Describes coroutine frames as DWARF"
                           MODULES libelf LIBRARIES ${libdwarf})

pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
file(GLOB sources CONFIGURE_DEPENDS tool/*.c)
add_executable(awaitscope-dwarfgen ${sources})
target_include_directories(awaitscope-dwarfgen PRIVATE library tool/include)
target_link_libraries(awaitscope-dwarfgen PRIVATE awaitscope::dwarfgen PkgConfig::YAML)
target_compile_definitions(awaitscope-dwarfgen PRIVATE AWAITSCOPE_VERSION="${PROJECT_VERSION}")
set_target_properties(awaitscope-dwarfgen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS awaitscope-dwarfgen)

add_subdirectory(lowering)
add_subdirectory(${PROJECT_SOURCE_DIR}/tests/dwarfgen ${PROJECT_BINARY_DIR}/tests/dwarfgen)
