/* Runs stories through a monitor. `search POOL DIGESTS 0` records the digest after each word. `search POOL DIGESTS
   WANTED` prints the first WANTED stories in which a digest differs, each with that word's place. */
#include <stdio.h>
#include <stdlib.h>

#include "dga_trial.h"

/* The classifier is not under test, but what it is given is. */
void dga_classify(const uint32_t gas[DGA_GAS_COUNT], dga_result_t *result)
{
    result->class_index = DGA_NO_CLASS;
    result->flags = 0;
    for (int i = 0; i < DGA_GAS_COUNT; i++) {
        result->flags = (uint8_t)(result->flags * 31u + gas[i]);
    }
}

static int story, at;

/* GCC calls this in each block of a monitor that was built for it. It prints the first stories to take each branch. */
void __sanitizer_cov_trace_pc(void)
{
    static struct {
        int count, latest;
    } taken[1 << 20];
    static uintptr_t before;
    const uintptr_t here = (uintptr_t)__builtin_return_address(0), branch = (before * 8191u + here) % (1 << 20);
    if (taken[branch].count < 6 && taken[branch].latest != story + 1) {
        taken[branch].count++;
        taken[branch].latest = story + 1;
        printf("%d %d %d\n", (int)branch, story, at);
    }
    before = here;
}

int main(int count, char **arguments)
{
    static dga_trial_t trial;
    static uint16_t words[0x10000];
    static uint32_t digests[0x10000];
    int wanted = atoi(arguments[count - 1]);
    const int recording = wanted == 0;
    FILE *pool = fopen(arguments[1], "rb"), *known = fopen(arguments[2], recording ? "wb" : "rb");
    uint16_t size;
    for (story = 0; (recording || wanted) && fread(&size, 2, 1, pool); story++) {
        if (fread(words, 2, size, pool) != size || (!recording && fread(digests, 4, size, known) != size)) {
            return 1;
        }
        dga_trial_begin(&trial);
        for (at = 0; at < size; at++) {
            dga_trial_feed(&trial, words[at]);
            if (recording) {
                fwrite(&trial.digest, 4, 1, known);
            } else if (trial.digest != digests[at]) {
                printf("%d %d\n", story, at);
                wanted--;
                break;
            }
        }
    }
    return 0;
}
