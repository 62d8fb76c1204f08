/* Mutates a good image, and gives each result to the boot loader's parser in a block of exactly its size.
   Usage: fuzz IMAGE ROUNDS. It prints how often each outcome came. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dga_mcuboot.h"

#define ROOM 4096u

void __real_dga_sha256(const uint8_t *bytes, uint32_t size, uint8_t *digest);
void __wrap_dga_sha256(const uint8_t *bytes, uint32_t size, uint8_t *digest);

static uint32_t hashed;

/* The sanitiser cannot see into Zig's code, so the bytes are copied first. */
void __wrap_dga_sha256(const uint8_t *bytes, uint32_t size, uint8_t *digest)
{
    static uint8_t copy[ROOM];
    hashed = size;
    __real_dga_sha256(memcpy(copy, bytes, size), size, digest);
}

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

/* Most changes go to the header's fields and to the entries, with values near the edges. */
static void mutate(uint8_t *bytes, uint32_t *size, uint32_t entries)
{
    const uint32_t places[] = {below(32), 8u + 2u * below(4), entries + 4u * below(20) + 2u * below(2),
                               below(*size + 1u)};
    const uint32_t at = places[below(4)];
    const uint32_t edges[] = {0u, 32u, 64u, 0x10000u, *size, *size - DGA_HEADER_SIZE, *size - at, (uint32_t)random()};
    const uint32_t value = edges[below(8)] + below(9) - 4u;
    switch (below(6)) {
    case 0:
        *size = below(2) ? below(*size + 1u) : *size + below(64);
        break;
    case 1:
        bytes[at] ^= (uint8_t)(1u << below(8));
        break;
    default:
        memcpy(bytes + at, &value, 1u << below(3));
    }
}

int main(int count, char **arguments)
{
    static uint8_t good[ROOM], bytes[ROOM];
    unsigned long outcomes[256] = {0};
    dga_mcuboot_t image;

    assert(count == 3);
    FILE *file = fopen(arguments[1], "rb");
    const uint32_t good_size = (uint32_t)fread(good, 1, ROOM / 2u, file);
    fclose(file);
    assert(dga_mcuboot_open(&image, good, good_size) == DGA_OUTCOME_NONE);
    const uint32_t covered = hashed;

    for (long round = atol(arguments[2]); round > 0; round--) {
        uint32_t size = good_size;
        memcpy(bytes, good, ROOM);
        for (uint32_t changes = 1u + below(4); changes > 0u; changes--) {
            mutate(bytes, &size, covered);
        }
        uint8_t *block = memcpy(malloc(size), bytes, size);
        uint8_t outcome = dga_mcuboot_open(&image, block, size);
        if (outcome == DGA_OUTCOME_DAMAGED && below(64) == 0u) { /* a forger would mend the digest */
            __real_dga_sha256(block, hashed, block + (image.digest - block));
            outcome = dga_mcuboot_open(&image, block, size);
        }
        if (outcome == DGA_OUTCOME_NONE) {
            assert(image.label >= block && image.label + 2u * DGA_ID_SIZE <= block + size);
            assert(!image.signature || image.signature + DGA_SIGNATURE_SIZE <= block + size);
            const bool untouched = hashed == covered && memcmp(block, good, covered) == 0;
            if (!untouched || below(32) == 0u) { /* a signature takes long to check */
                outcome = dga_mcuboot_judge(&image, 0);
                assert(outcome != DGA_OUTCOME_NONE || untouched);
            }
        }
        outcomes[outcome]++;
        free(block);
    }
    for (int code = 0; code < 256; code++) {
        if (outcomes[code]) {
            printf("%d %lu\n", code, outcomes[code]);
        }
    }
    return 0;
}
