#include "dga_kept.h"

#include "dga_pages.h"
#include "dga_port.h"
#include "dga_replay.h"

#define TAG DGA_TAG('S', DGA_KEPT_VERSION, sizeof(dga_kept_t))

/* What release 0.1.0 kept. */
typedef struct {
    uint32_t monitor[DGA_MONITOR_V1_WORDS];
    uint32_t address, baud, parity, clock, history_day;
} v1_t;
typedef char v1_fits_the_scratch_state[sizeof(v1_t) <= sizeof(dga_monitor_t) ? 1 : -1];
#define V1_TAG DGA_TAG('S', 1, sizeof(v1_t))
#define V1_REQUIRED_GASES 0x1Fu /* its default was all five, whatever the model */

static const struct {
    uint32_t cost, ceiling, first; /* in seconds */
} budgets[DGA_BUDGET_COUNT] = DGA_BUDGETS;

dga_kept_t dga_kept;
static dga_journal_t journal;

/* Finds the newest state of any other format. A page holds records of one tag. */
static void open_other(dga_journal_t *other)
{
    *other = (dga_journal_t){.newest = DGA_NO_RECORD, .followed = DGA_NO_RECORD};
    uint32_t tried = TAG;
    for (uint32_t page = 0; page < DGA_STATE_PAGES; page++) {
        const uint32_t tag = dga_port_storage_read(page * DGA_PAGE_SIZE);
        if (tag >> 24 == 'S' && tag != TAG && tag != tried && dga_record_valid(tag, page * DGA_PAGE_SIZE)) {
            dga_journal_t found;
            dga_journal_open(&found, tag, 0, DGA_STATE_PAGES);
            if (found.sequence > other->sequence) {
                *other = found;
            }
            tried = tag;
        }
    }
}

static bool convert(const dga_journal_t *earlier)
{
    v1_t *const v1 = dga_replay_lend(); /* on the stack, it would make this the deepest call of all */
    if (earlier->tag != V1_TAG || !dga_journal_load(earlier, v1)) {
        return false;
    }
    dga_monitor_upgrade(&dga_kept.monitor, v1->monitor);
    dga_kept.address = (uint8_t)v1->address;
    dga_kept.baud = v1->baud;
    dga_kept.parity = (uint8_t)v1->parity;
    dga_kept.clock = v1->clock;
    dga_kept.gases_chosen = dga_kept.monitor.setting[DGA_SETTING_REQUIRED_GASES] != V1_REQUIRED_GASES;
    return true;
}

bool dga_kept_open(void)
{
    const bool used = dga_pages_open();
    dga_journal_t other;
    open_other(&other);
    dga_journal_open(&journal, TAG, 0, DGA_STATE_PAGES);
    const bool superseded = other.sequence > journal.sequence;

    dga_monitor_init(&dga_kept.monitor, false);
    const uint32_t model_gases = dga_kept.monitor.setting[DGA_SETTING_REQUIRED_GASES];
    for (uint8_t i = 0; i < DGA_BUDGET_COUNT; i++) {
        dga_kept.credit[i] = used ? budgets[i].ceiling : budgets[i].first; /* a first credit needs empty pages */
    }
    /* Even a state that one of another format has superseded knows the device's address and limits. */
    const bool loaded = dga_journal_load(&journal, &dga_kept);
    const bool converted = superseded && convert(&other);
    dga_journal_follow(&journal, &other);
    if (!dga_kept.gases_chosen) {
        dga_kept.monitor.setting[DGA_SETTING_REQUIRED_GASES] = model_gases;
    }

    if (!converted && (superseded || (!loaded && used))) {
        dga_kept.lost = true; /* and nothing is saved yet, so that the firmware that can read it may come back */
    } else if (converted || !loaded) {
        dga_kept_save();
    }
    return loaded || converted;
}

void dga_kept_save(void)
{
    dga_journal_append(&journal, &dga_kept);
}

bool dga_kept_failed(void)
{
    return journal.failed;
}

void dga_budget_earn(uint32_t seconds)
{
    for (uint8_t i = 0; i < DGA_BUDGET_COUNT; i++) {
        uint32_t *const credit = &dga_kept.credit[i];
        if (*credit < budgets[i].ceiling) {
            *credit = seconds < budgets[i].ceiling - *credit ? *credit + seconds : budgets[i].ceiling;
        }
    }
}

bool dga_budget_spend(uint8_t budget)
{
    if (dga_kept.credit[budget] < budgets[budget].cost) {
        return false;
    }
    dga_kept.credit[budget] -= budgets[budget].cost;
    return true;
}
