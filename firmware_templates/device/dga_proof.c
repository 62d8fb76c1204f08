#include "dga_proof.h"

#include "dga.h"
#include "dga_crc.h"

#define SLICE 256u /* bytes of flash in one step */
#define READING_WORDS (2u * DGA_GAS_COUNT)
#define SEAL_PRIME 16777619u

dga_proof_t dga_proof;

/* How far the present stage of the self-test has come. */
static struct {
    uint32_t crc, offset, size;
    uint8_t stage, item;
} pass;

/* Each stage does a little of its work, and returns whether it is through. */
static bool measure_constants(void)
{
    pass.crc = dga_checksum(pass.crc, (size_t)pass.offset, SLICE);
    pass.offset += SLICE;
    if (pass.offset < DGA_CONSTANTS_SIZE) {
        return false;
    }
    dga_proof.measured_crc = pass.crc;
    if (pass.crc != DGA_CONSTANTS_CRC) {
        dga_proof.failures |= DGA_STATUS_CONSTANTS_DAMAGED;
    }
    return true;
}

static bool measure_image(void)
{
    const uint32_t start = dga_image.region[pass.item].start, size = dga_image.region[pass.item].size;
    const uint32_t count = size - pass.offset < SLICE ? size - pass.offset : SLICE;
    const volatile DGA_MAP_ROM uint8_t *const bytes =
        (const volatile DGA_MAP_ROM uint8_t *)(uintptr_t)(start + pass.offset);
    uint32_t remainder = ~pass.crc;
    for (unsigned at = 0; at < count; at++) {
        remainder = dga_crc_add(remainder, bytes[at], 1);
    }
    pass.crc = ~remainder;
    pass.offset += count;
    pass.size += count;
    if (pass.offset < size) {
        return false;
    }
    pass.offset = 0;
    if (++pass.item < DGA_IMAGE_REGIONS) {
        return false;
    }
    dga_proof.image_crc = pass.crc;
    dga_proof.image_size = pass.size;
    if (pass.crc != dga_image.crc) {
        dga_proof.failures |= DGA_STATUS_IMAGE_DAMAGED;
    }
    return true;
}

bool dga_may_classify(void)
{
    return (dga_proof.failures & DGA_STATUS_CONSTANTS_DAMAGED) == 0u;
}

static bool try_classifier(void)
{
    if (dga_may_classify() && !dga_known_answer(pass.item)) {
        dga_proof.failures |= DGA_STATUS_KNOWN_ANSWER_FAILED;
    }
    return ++pass.item == DGA_KNOWN_ANSWER_COUNT;
}

void dga_proof_step(void)
{
    enum { CONSTANTS, IMAGE, CLASSIFIER, STAGES };
    if (dga_proof.hurried) {
        dga_proof.hurried--;
    }
    if (pass.stage == CONSTANTS ? measure_constants() : pass.stage == IMAGE ? measure_image() : try_classifier()) {
        pass.crc = pass.offset = pass.size = pass.item = 0;
        if (++pass.stage == STAGES) {
            pass.stage = CONSTANTS;
            dga_proof.self_tests++;
        }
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
        dga_proof.hurried = DGA_STEPS_PER_TEST;
        return dga_may_classify() ? answer(count, words) : DGA_EXCEPTION_FAILED;
    case DGA_WRITE_TEST_GAS:
        break;
    }
    return DGA_EXCEPTION_ADDRESS;
}

uint32_t dga_proof_read(dga_proof_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_BUILD_ID:
        return dga_image.identity[index];
    case DGA_REG_IMAGE_CRC:
        return dga_image.crc;
    case DGA_REG_IMAGE_MEASURED_CRC:
        return dga_proof.image_crc;
    case DGA_REG_IMAGE_SIZE:
        return dga_proof.image_size;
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
