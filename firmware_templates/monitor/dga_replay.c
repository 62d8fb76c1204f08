#include "dga_replay.h"

#include "dga_codes.h"
#include "dga_map.h"

#define WORD(name) (DGA_REG_REPLAY_##name - DGA_REG_REPLAY_STEP)

static dga_monitor_t scratch;
static dga_monitor_result_t answer;
static uint16_t done;
static bool started;

static uint8_t step(uint8_t count, const uint16_t *words)
{
    if (count != WORD(GAS) + 2 * DGA_MONITOR_GAS_COUNT) {
        return DGA_EXCEPTION_VALUE;
    }
    if (words[WORD(MODE)] & DGA_REPLAY_FIRST) {
        for (uint8_t i = 0; i < DGA_SETTING_COUNT; i++) {
            scratch.setting[i] = dga_live_monitor()->setting[i];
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

uint8_t dga_replay_write(dga_replay_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_REPLAY_STEP:
        return step(count, words);
    case DGA_WRITE_REPLAY_MODE:
    case DGA_WRITE_REPLAY_TIME:
    case DGA_WRITE_REPLAY_GAS:
        break;
    }
    return DGA_EXCEPTION_VALUE;
}

uint32_t dga_replay_read(dga_replay_register_t reg, uint8_t index)
{
    const dga_result_t *const diagnosis = &answer.diagnosis;
    (void)index;
    switch (reg) {
    case DGA_REG_REPLAY_STEP:
    case DGA_REG_REPLAY_MODE:
    case DGA_REG_REPLAY_TIME:
    case DGA_REG_REPLAY_GAS:
        break;
    case DGA_REG_REPLAY_DONE:
        return done;
    case DGA_REG_REPLAY_VERDICT:
        return answer.verdict;
    case DGA_REG_REPLAY_ALARM:
        return answer.alarm;
    case DGA_REG_REPLAY_RISING:
        return answer.rising;
    case DGA_REG_REPLAY_REASON:
        return answer.reason;
    case DGA_REG_REPLAY_REASON_GAS:
        return answer.gas;
    case DGA_REG_REPLAY_REASON_AMOUNT:
        return answer.amount;
    case DGA_REG_REPLAY_REASON_DAYS:
        return answer.days;
    case DGA_REG_REPLAY_PAPER:
        return answer.paper;
    case DGA_REG_REPLAY_ZONE:
        return answer.zone;
    case DGA_REG_REPLAY_CLASS:
        return diagnosis->class_index;
    case DGA_REG_REPLAY_FLAGS:
        return diagnosis->flags;
    case DGA_REG_REPLAY_PROBABILITY:
        return diagnosis->class_index < DGA_CLASS_COUNT ? diagnosis->probability[diagnosis->class_index] : 0;
    }
    return 0;
}
