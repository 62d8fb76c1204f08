#include "dga_proof.h"

#include "dga.h"

#define SLICE 256u /* bytes of constants in one step */
#define READING_WORDS (2u * DGA_GAS_COUNT)
#define SEAL_PRIME 16777619u

dga_proof_t dga_proof;

void dga_proof_step(void)
{
    static uint32_t crc;
    static size_t offset;
    static uint8_t known;

    if (offset < DGA_CONSTANTS_SIZE) {
        const size_t left = DGA_CONSTANTS_SIZE - offset;
        const size_t count = left < SLICE ? left : SLICE;
        crc = dga_checksum(crc, offset, count);
        offset += count;
        if (count == left) {
            dga_proof.measured_crc = crc;
            if (crc != DGA_CONSTANTS_CRC) {
                dga_proof.failures |= DGA_STATUS_CONSTANTS_DAMAGED;
            }
        }
    } else if (known < DGA_KNOWN_ANSWER_COUNT) {
        if (!dga_known_answer(known++)) {
            dga_proof.failures |= DGA_STATUS_KNOWN_ANSWER_FAILED;
        }
    } else {
        crc = 0;
        offset = 0;
        known = 0;
        dga_proof.self_tests++;
    }
}

uint32_t dga_proof_seal(uint32_t hash, const uint16_t *words, uint16_t count)
{
    while (count--) {
        hash = (hash ^ *words++) * SEAL_PRIME;
    }
    return hash;
}

/* Answers a tag followed by whole readings. */
static uint8_t answer(uint16_t count, const uint16_t *words)
{
    if ((count - 1u) % READING_WORDS != 0u || (count - 1u) / READING_WORDS > DGA_TEST_READINGS) {
        return DGA_EXCEPTION_VALUE;
    }
    uint8_t size = 0;
    for (const uint16_t *next = words + 1; next < words + count;) {
        uint32_t gas[DGA_GAS_COUNT];
        dga_result_t result;
        for (uint8_t i = 0; i < DGA_GAS_COUNT; i++, next += 2) {
            gas[i] = dga_join_words(next);
        }
        dga_classify(gas, &result);
        dga_proof.answer[size++] = (uint16_t)((uint16_t)result.class_index << 8 | result.flags);
        for (uint8_t i = 0; i < DGA_CLASS_COUNT; i++) {
            dga_proof.answer[size++] = result.probability[i];
        }
    }
    dga_proof.answer_size = size;
    dga_proof.test_tag = words[0];
    dga_proof.test_count++;
    dga_proof.test_seal = dga_proof_seal(dga_proof_seal(DGA_SEAL_START, words, count), dga_proof.answer, size);
    return 0;
}

uint8_t dga_proof_write(dga_proof_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_TEST_TAG:
        return answer(count, words);
    case DGA_WRITE_TEST_GAS:
        break;
    }
    return DGA_EXCEPTION_ADDRESS;
}

uint32_t dga_proof_read(dga_proof_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_TEST_TAG:
        return dga_proof.test_tag;
    case DGA_REG_TEST_GAS:
        return DGA_MISSING;
    case DGA_REG_TEST_SEAL:
        return dga_proof.test_seal;
    case DGA_REG_TEST_COUNT:
        return dga_proof.test_count;
    case DGA_REG_TEST_ANSWER:
        return index < dga_proof.answer_size ? dga_proof.answer[index] : 0xFFFFu;
    }
    return 0;
}
