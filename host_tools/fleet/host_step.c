/* Takes one step of a history on this computer. The input is the mode, the time and the gases, and the output is a
   judgement. In the mode SETTING, the input is instead a setting's place and its value for the histories that follow. */
#include "dga.h"
#include "dga_monitor.h"

static dga_monitor_t state;
static uint32_t setting[DGA_SETTING_COUNT];

uint8_t step(const void *input, void *output)
{
    const uint32_t *const in = (const uint32_t *)input;
    uint32_t *out = (uint32_t *)output;
    dga_monitor_result_t result;
    if (in[0] == SETTING) {
        setting[in[1]] = in[2];
        return 0;
    }
    if (in[0] & FIRST) {
        dga_monitor_init(&state, false);
        for (int place = 0; place < DGA_SETTING_COUNT; place++) {
            state.setting[place] = setting[place];
        }
    }
    if (in[0] & ALONE) {
        state.alone = 1;
    }
    dga_monitor_judge(&state, in[1], &in[2], &result);
    *out++ = result.verdict;
    *out++ = result.alarm;
    *out++ = result.rising;
    *out++ = result.reason;
    *out++ = result.gas;
    *out++ = result.amount;
    *out++ = result.days;
    *out = result.paper;
    return 1;
}
