# For a target whose input is a list of edits. What the engine compares is no hint for those, and
# tracing it takes two thirds of the time.
target_link_libraries(${target} PRIVATE awaitscope_engine)
target_sources(${target} PRIVATE untraced_comparisons.c)
foreach(hook cmp1 cmp2 cmp4 cmp8 const_cmp1 const_cmp2 const_cmp4 const_cmp8 switch)
  target_link_options(${target} PRIVATE LINKER:--wrap=__sanitizer_cov_trace_${hook}
                      LINKER:--defsym=__wrap___sanitizer_cov_trace_${hook}=ignore_comparison)
endforeach()
