/* A library whose one function is called NAME. */
static void NAME(void) {
    for (volatile int round = 0; round < 100000; round++) {}
}

void (*work)(void) = NAME;
