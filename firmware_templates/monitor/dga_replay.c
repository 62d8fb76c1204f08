#include "dga_replay.h"

#include "dga_codes.h"
#include "dga_map.h"
#include "dga_proof.h"

#define WORD(name) (DGA_REG_REPLAY_##name - DGA_REG_REPLAY_STEP)

static dga_monitor_t scratch;
static dga_monitor_result_t answer;
static uint16_t done;
static bool started;

uint8_t dga_replay_write(uint16_t address, uint8_t count, const uint16_t *words, const dga_monitor_t *live)
{
    if (address != DGA_REG_REPLAY_STEP || count != WORD(GAS) + 2 * DGA_MONITOR_GAS_COUNT) {
        return DGA_EXCEPTION_VALUE;
    }
    if (words[WORD(MODE)] & DGA_REPLAY_FIRST) {
        for (uint8_t i = 0; i < DGA_SETTING_COUNT; i++) {
            scratch.setting[i] = live->setting[i];
        }
        dga_monitor_forget(&scratch);
        started = true;
    } else if (!started) {
        return DGA_EXCEPTION_FAILED; /* the device was reset in the middle of a replay */
    } else if (words[WORD(STEP)] != (uint16_t)(done + 1)) {
        return 0; /* a request sent again must not count twice */
    }
    if (words[WORD(MODE)] & DGA_REPLAY_ALONE) {
        scratch.alone = true;
    }
    uint32_t gas[DGA_MONITOR_GAS_COUNT];
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        gas[i] = dga_join_words(&words[WORD(GAS) + 2 * i]);
    }
    dga_monitor_step(&scratch, dga_join_words(&words[WORD(TIME)]), gas, &answer);
    done = words[WORD(STEP)];
    return 0;
}

uint32_t dga_replay_read(uint16_t reg)
{
    const dga_result_t *const diagnosis = &answer.diagnosis;
    if (reg < DGA_REG_REPLAY_DONE) {
        return 0;
    }
    switch (reg) {
    case DGA_REG_REPLAY_DONE:
        return done;
    case DGA_REG_REPLAY_CLASS:
        return diagnosis->class_index;
    case DGA_REG_REPLAY_FLAGS:
        return diagnosis->flags;
    case DGA_REG_REPLAY_PROBABILITY:
        return diagnosis->class_index < DGA_CLASS_COUNT ? diagnosis->probability[diagnosis->class_index] : 0;
    default:
        return dga_result_read(&answer, (uint16_t)(reg - DGA_REG_REPLAY_VERDICT + DGA_REG_VERDICT));
    }
}

uint32_t dga_result_read(const dga_monitor_result_t *result, uint16_t reg)
{
    switch (reg) {
    case DGA_REG_VERDICT:
        return result->verdict;
    case DGA_REG_ALARM:
        return result->alarm;
    case DGA_REG_RISING:
        return result->rising;
    case DGA_REG_REASON:
        return result->reason;
    case DGA_REG_REASON_GAS:
        return result->gas;
    case DGA_REG_REASON_AMOUNT:
        return result->amount;
    case DGA_REG_REASON_DAYS:
        return result->days;
    case DGA_REG_PAPER:
        return result->paper;
    default:
        return result->zone;
    }
}
