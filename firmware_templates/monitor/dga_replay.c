#include "dga_replay.h"

#include "dga_codes.h"
#include "dga_map.h"
#include "dga_proof.h"
#include "dga_trial.h"

#define WORD(name) (DGA_REG_REPLAY_##name - DGA_REG_REPLAY_STEP)

/* A replay and a trial share one scratch state, so the start of either ends the other. */
static dga_trial_t scratch;
static uint32_t heard;
static uint16_t done, fed;
static bool started;

void *dga_replay_lend(void)
{
    return &scratch.state;
}

bool dga_replay_self_test(void)
{
    return dga_monitor_self_test(&scratch);
}

/* ---- A replay ---- */

static uint8_t step(uint8_t count, const uint16_t *words)
{
    if (count != WORD(GAS) + 2 * DGA_MONITOR_GAS_COUNT) {
        return DGA_EXCEPTION_ADDRESS;
    }
    if (words[WORD(MODE)] & DGA_REPLAY_FIRST) {
        dga_monitor_init(&scratch.state, false);
        for (uint8_t i = 0; i < DGA_SETTING_COUNT; i++) {
            scratch.state.setting[i] = dga_live_monitor()->setting[i];
        }
        heard = fed = 0;
        started = true;
    } else if (!started) {
        return DGA_EXCEPTION_FAILED; /* the device was reset in the middle of a replay */
    } else if (words[WORD(STEP)] != (uint16_t)(done + 1)) {
        return 0; /* a request sent again must not count twice */
    }
    if (words[WORD(MODE)] & DGA_REPLAY_ALONE) {
        scratch.state.alone = true;
    }
    uint32_t gas[DGA_MONITOR_GAS_COUNT];
    for (uint8_t i = 0; i < DGA_MONITOR_GAS_COUNT; i++) {
        gas[i] = dga_join_words(&words[WORD(GAS) + 2 * i]);
    }
    dga_monitor_step(&scratch.state, dga_join_words(&words[WORD(TIME)]), gas, &scratch.result);
    done = words[WORD(STEP)];
    return 0;
}

uint8_t dga_replay_write(dga_replay_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_REPLAY_STEP:
        dga_proof.hurried = DGA_STEPS_PER_TEST;
        return dga_may_classify() ? step(count, words) : DGA_EXCEPTION_FAILED;
    case DGA_WRITE_REPLAY_MODE:
    case DGA_WRITE_REPLAY_TIME:
    case DGA_WRITE_REPLAY_GAS:
        break;
    }
    return DGA_EXCEPTION_ADDRESS;
}

uint32_t dga_replay_read(dga_replay_register_t reg, uint8_t index)
{
    const dga_result_t *const diagnosis = &scratch.result.diagnosis;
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
        return scratch.result.verdict;
    case DGA_REG_REPLAY_ALARM:
        return scratch.result.alarm;
    case DGA_REG_REPLAY_RISING:
        return scratch.result.rising;
    case DGA_REG_REPLAY_REASON:
        return scratch.result.reason;
    case DGA_REG_REPLAY_REASON_GAS:
        return scratch.result.gas;
    case DGA_REG_REPLAY_REASON_AMOUNT:
        return scratch.result.amount;
    case DGA_REG_REPLAY_REASON_DAYS:
        return scratch.result.days;
    case DGA_REG_REPLAY_PAPER:
        return scratch.result.paper;
    case DGA_REG_REPLAY_ZONE:
        return scratch.result.zone;
    case DGA_REG_REPLAY_CLASS:
        return diagnosis->class_index;
    case DGA_REG_REPLAY_FLAGS:
        return diagnosis->flags;
    case DGA_REG_REPLAY_PROBABILITY:
        return diagnosis->class_index < DGA_CLASS_COUNT ? diagnosis->probability[diagnosis->class_index] : 0;
    }
    return 0;
}

/* ---- A trial ---- */

/* Words that came before are passed over, so a request may be sent again, whole or in part. */
static void feed(uint16_t at, const uint16_t *words, uint8_t count)
{
    if (at == 0u) {
        dga_trial_begin(&scratch);
        heard = DGA_SEAL_START;
        fed = 0;
        started = false;
    }
    for (; count; count--, at++, words++) {
        if (at == fed) {
            dga_trial_feed(&scratch, *words);
            heard = dga_proof_seal(heard, words, 1);
            fed++;
        }
    }
}

uint8_t dga_trial_write(dga_trial_writable_t first, uint8_t count, const uint16_t *words)
{
    switch (first) {
    case DGA_WRITE_TRIAL_AT:
        if (count < 2u) {
            break;
        }
        if (!dga_may_classify()) {
            return DGA_EXCEPTION_FAILED;
        }
        /* Damage can pass the frame's CRC, and one wrong word would spoil the rest of the trial. */
        if (words[1] == (uint16_t)dga_proof_seal(words[0], &words[2], (uint16_t)(count - 2u))) {
            feed(words[0], &words[2], (uint8_t)(count - 2u));
        }
        return 0;
    case DGA_WRITE_TRIAL_CHECK:
    case DGA_WRITE_TRIAL_DATA:
        break;
    }
    return DGA_EXCEPTION_ADDRESS;
}

uint32_t dga_trial_read(dga_trial_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_RULE_VERSION:
        return DGA_MONITOR_RULE_VERSION;
    case DGA_REG_TRIAL_DONE:
    case DGA_REG_TRIAL_AT:
        return fed;
    case DGA_REG_TRIAL_CHECK:
        break;
    case DGA_REG_TRIAL_HEARD:
        return heard;
    case DGA_REG_TRIAL_DIGEST:
        return scratch.digest;
    case DGA_REG_TRIAL_DATA:
        return dga_trial_answer(&scratch, index / 2u) >> (index % 2u ? 0 : 16);
    }
    return 0;
}
