/// Stands in for libFuzzer's hooks; see edits.cmake.
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
void ignore_comparison(void)
{
}
