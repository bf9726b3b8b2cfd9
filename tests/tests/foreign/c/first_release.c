/* What shows that a library holds a copy from the first release: a message of that one's, and an import of Rust's. */
extern int __cxa_thread_atexit_impl(void);

int (*const import)(void) = __cxa_thread_atexit_impl;
const char message[] = "the preloaded library and the program make separate profiles";
