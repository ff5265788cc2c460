// Async C with `async` and `await` defined away: the truth that lowered programs are held to.
#define async
#define await(...) (__VA_ARGS__)
#define block_on(...) (__VA_ARGS__)
#define ascope_yield() ((void)0)
#define ascope_sleep_ms(milliseconds) ((void)(milliseconds))
