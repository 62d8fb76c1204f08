/* Evidence that the classifier is right: the self-test, and the answers to a master's test requests.
   Nothing here can reach live readings or storage. */
#ifndef DGA_PROOF_H
#define DGA_PROOF_H

#include "dga_map.h"

typedef struct {
    uint32_t measured_crc;
    uint32_t self_tests;
    uint16_t failures; /* DGA_STATUS_ bits, which only a reset clears */
    uint16_t test_tag, test_count;
    uint32_t test_seal;
    uint8_t answer_size;
    uint16_t answer[DGA_TEST_ANSWER_WORDS];
} dga_proof_t;

extern dga_proof_t dga_proof;

/* Checks a slice of the constants, or one known answer. */
void dga_proof_step(void);

/* Answers a tag followed by whole readings. Returns 0 or a Modbus exception code. */
uint8_t dga_proof_answer(uint16_t count, const uint16_t *words);

/* The 32-bit value of two registers. */
static inline uint32_t dga_join_words(const uint16_t *words)
{
    return (uint32_t)words[0] << 16 | words[1];
}

#endif
