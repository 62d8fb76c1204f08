/* Runs one step of a history for the emulated-core runner. The input is mode, time, seconds seen, the bits of faulty
   channels, and gases. The output is the answers, the rest of the result, and the whole state. */
#include "dga.h"

enum { FIRST = 1, ALONE = 2, POWER_UP = 4, ACKNOWLEDGE = 8, FRESH = 16, FORGET = 32 };

static dga_monitor_t state;

uint8_t step(const void *input, void *output)
{
    const uint32_t *const in = (const uint32_t *)input;
    uint32_t *out = (uint32_t *)output;
    dga_monitor_result_t result;
    if (in[0] & FIRST) {
        dga_monitor_init(&state, false);
        SETTINGS
    }
    if (in[0] & FORGET) {
        dga_monitor_forget(&state);
    }
    if (in[0] & POWER_UP) {
        dga_monitor_power_up(&state);
    }
    if (in[0] & ACKNOWLEDGE) {
        dga_monitor_acknowledge(&state);
    }
    dga_monitor_elapse(&state, in[2]);
    state.alone |= (in[0] & ALONE) != 0;
    state.fresh = (in[0] & FRESH) != 0;
    state.faulty = (uint8_t)in[3];
    const bool taken = dga_monitor_step(&state, in[1], &in[4], &result);
    const uint8_t index = result.diagnosis.class_index;
    *out++ = result.verdict;
    *out++ = result.alarm;
    *out++ = result.rising;
    *out++ = result.reason;
    *out++ = result.gas;
    *out++ = result.amount;
    *out++ = result.days;
    *out++ = result.paper;
    *out++ = result.zone;
    *out++ = index;
    *out++ = result.diagnosis.flags;
    *out++ = index == DGA_NO_CLASS ? 0 : result.diagnosis.probability[index];
    *out++ = taken;
    *out++ = result.pin;
    *out++ = result.unacknowledged;
    *out++ = result.sensor;
    *out++ = result.save;
    *out++ = result.began;
    const volatile uint32_t *const words = (const volatile uint32_t *)&state;
    for (uint16_t i = 0; i < sizeof state / 4; i++) {
        *out++ = words[i];
    }
    return taken;
}
