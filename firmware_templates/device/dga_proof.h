/* Evidence that the firmware is right: the self-test, and the answers to a master's test requests.
   Nothing here can reach live readings or storage. */
#ifndef DGA_PROOF_H
#define DGA_PROOF_H

#include <stdbool.h>

#include "dga_map.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each test request earns so many steps of the self-test, so that a verification spans a whole pass. */
#define DGA_STEPS_PER_TEST 3u

typedef struct {
    uint32_t measured_crc;          /* of the model's constants */
    uint32_t image_crc, image_size; /* of all code and constants */
    uint32_t self_tests;
    uint16_t failures; /* DGA_STATUS_ bits, which only a reset clears */
    uint16_t test_tag, test_count;
    uint32_t test_seal;
    uint8_t hurried; /* steps of the self-test that need not wait for their time */
    uint8_t answer_size;
    uint16_t answer[DGA_TEST_ANSWER_WORDS];
} dga_proof_t;

extern dga_proof_t dga_proof;

/* Checks a slice of the constants or of the whole image, or one known answer. */
void dga_proof_step(void);

/* Damaged constants could send the classifier outside its tables, and a crash would stop the alarm too. So once they
   are found, nothing calls it. */
bool dga_may_classify(void);

/* FNV-1a over 16-bit words. Begin with a `hash` of DGA_SEAL_START. */
#define DGA_SEAL_START 2166136261u
uint32_t dga_proof_seal(uint32_t hash, const uint16_t *words, uint16_t count);

#ifdef __cplusplus
}
#endif

#endif
