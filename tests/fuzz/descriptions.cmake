file(GLOB tool CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/dwarfgen/tool/*.c)
add_library(described_tool OBJECT EXCLUDE_FROM_ALL ${tool})
set_target_properties(described_tool PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(described_tool PRIVATE ${PROJECT_SOURCE_DIR}/dwarfgen/library
                           ${PROJECT_SOURCE_DIR}/dwarfgen/tool/include)
target_compile_definitions(described_tool PRIVATE AWAITSCOPE_VERSION="" main=tool_main
                           _Exit=tool_exit fopen=tool_open fclose=tool_close
                           ascope_dwarfgen_write_object=tool_write)
target_compile_options(described_tool PRIVATE -Wno-missing-prototypes)
target_link_libraries(described_tool PUBLIC awaitscope::dwarfgen yaml)
target_link_libraries(${target} PRIVATE described_tool)
