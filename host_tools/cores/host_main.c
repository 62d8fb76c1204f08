/* Calls FUNCTION(input, output) for each record of one file, and writes the outputs and return values to another. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The harness knows only the function's name, so it declares the form in which the runner calls every function. */
#ifdef __cplusplus
extern "C"
#endif
    unsigned char FUNCTION(const void *input, void *output);

/* So that reading a variable which was never written shows. */
static __attribute__((noinline)) void paint_stack(void)
{
    unsigned char stack[2048];
    memset(stack, PAINT, sizeof stack);
    __asm__ volatile("" : : "r"(stack) : "memory");
}

int main(int count, char **paths)
{
    static uint64_t input[INPUT_SIZE / 8 + 1], output[OUTPUT_SIZE / 8 + 1];
    FILE *from = count == 3 ? fopen(paths[1], "rb") : NULL;
    FILE *to = count == 3 ? fopen(paths[2], "wb") : NULL;
    if (from == NULL || to == NULL) {
        return 1;
    }
    memset(input, PAINT, sizeof input); /* so that reading past an input shows */
    for (long row = 0; row < ROWS && fread(input, 1, INPUT_SIZE, from) == INPUT_SIZE; row++) {
        memset(output, PAINT, sizeof output);
        paint_stack();
        const unsigned char returned = FUNCTION(input, output);
        fwrite(output, 1, OUTPUT_SIZE, to);
        fputc(returned, to);
    }
    return fclose(from) != 0 || fclose(to) != 0;
}
