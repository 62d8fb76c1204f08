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

int main(int count, char **arguments)
{
    static dga_trial_t trial;
    static uint16_t words[0x10000];
    static uint32_t digests[0x10000];
    int wanted = atoi(arguments[count - 1]);
    const int recording = wanted == 0;
    FILE *pool = fopen(arguments[1], "rb"), *known = fopen(arguments[2], recording ? "wb" : "rb");
    uint16_t size;
    for (int story = 0; (recording || wanted) && fread(&size, 2, 1, pool); story++) {
        if (fread(words, 2, size, pool) != size || (!recording && fread(digests, 4, size, known) != size)) {
            return 1;
        }
        dga_trial_begin(&trial);
        for (uint16_t at = 0; at < size; at++) {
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
