pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf)
find_program(BPF_COMPILER NAMES clang-19 clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

set(includes ${PROJECT_SOURCE_DIR}/engine/include ${PROJECT_SOURCE_DIR}/runtime-hooks/include
             /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} ${LIBBPF_INCLUDE_DIRS})
list(TRANSFORM includes PREPEND -I)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/tasks.bpf.c)
add_custom_command(
  OUTPUT tasks.skel.h
  COMMAND ${BPF_COMPILER} -target bpf -mcpu=v3 -ffreestanding -O2 -g -Wall -Wextra
          $<$<BOOL:${AWAITSCOPE_WERROR}>:-Werror> ${includes} -MD -MF tasks.d -MT tasks.skel.h
          -c ${source} -o tasks.debug.o
  # Linking keeps the BTF and drops the DWARF.
  COMMAND ${BPFTOOL} gen object tasks.bpf.o tasks.debug.o
  COMMAND ${BPFTOOL} gen skeleton tasks.bpf.o name tasks_bpf > tasks.skel.h
  DEPENDS ${source}
  DEPFILE tasks.d
  BYPRODUCTS tasks.debug.o tasks.bpf.o
  COMMAND_EXPAND_LISTS)

# A module, so that no other command needs libbpf or pays for loading it.
add_library(awaitscope_probes MODULE clock_events.c loader.c refusals.c uprobes.c tasks.skel.h)
target_include_directories(awaitscope_probes SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(awaitscope_probes PRIVATE awaitscope_api PkgConfig::LIBBPF)
set_target_properties(awaitscope_probes PROPERTIES OUTPUT_NAME probes PREFIX "")
install(TARGETS awaitscope_probes LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/awaitscope)
