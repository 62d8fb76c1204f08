/* Calls FUNCTION(input, output) for each record of one file, and writes the outputs and return values to another. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPARE 8u /* painted bytes after an input, so that reading past it shows */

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

/* The arguments are the two files, the number of records, and the sizes of an input and of an output. */
int main(int count, char **words)
{
    if (count != 6) {
        return 1;
    }
    FILE *const from = fopen(words[1], "rb"), *const to = fopen(words[2], "wb");
    const size_t rows = strtoul(words[3], NULL, 10);
    const size_t input_size = strtoul(words[4], NULL, 10), output_size = strtoul(words[5], NULL, 10);
    void *const input = malloc(input_size + SPARE), *const output = malloc(output_size + SPARE);
    if (from == NULL || to == NULL || input == NULL || output == NULL) {
        return 1;
    }
    memset(input, PAINT, input_size + SPARE);
    for (size_t row = 0; row < rows && fread(input, 1, input_size, from) == input_size; row++) {
        memset(output, PAINT, output_size + SPARE);
        paint_stack();
        const unsigned char returned = FUNCTION(input, output);
        fwrite(output, 1, output_size, to);
        fputc(returned, to);
    }
    free(input);
    free(output);
    return fclose(from) != 0 || fclose(to) != 0;
}
