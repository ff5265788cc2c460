cmake_minimum_required(VERSION 3.25)
project(orders C)
find_package(awaitscope-hooks REQUIRED)
find_program(DWARFGEN awaitscope-dwarfgen REQUIRED)

set(description ${PROJECT_SOURCE_DIR}/orders.frames.yaml)
add_custom_command(OUTPUT orders.frames.o DEPENDS ${description}
                   COMMAND ${DWARFGEN} ${description} -o orders.frames.o)
add_executable(orders orders.c runtime.c orders.frames.o)
target_link_libraries(orders PRIVATE awaitscope::hooks)
