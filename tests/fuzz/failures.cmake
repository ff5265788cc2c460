include(edits.cmake)
foreach(function malloc calloc realloc reallocarray aligned_alloc strdup strndup vasprintf)
  target_link_options(${target} PRIVATE LINKER:--wrap=${function})
endforeach()
