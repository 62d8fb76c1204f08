#include "dga_log.h"

#include "dga_port.h"
#include "dga_store.h"

#if DGA_PAGE_COUNT < 6 || DGA_PAGE_SIZE < 1024
#error "The monitor needs at least 6 pages of storage, of at least 1,024 bytes each"
#endif

#define TAG DGA_TAG('L', DGA_LOG_VERSION, sizeof(dga_entry_t))
#define START ((uint32_t)DGA_STATE_PAGES * DGA_PAGE_SIZE)
#define SIZE ((uint32_t)DGA_PAGE_COUNT * DGA_PAGE_SIZE - START)

static dga_journal_t journal[2];

/* What the host has asked for. Positions count from START. */
static struct {
    uint32_t from, next;
    uint32_t offset[DGA_LOG_BATCH];
    uint8_t count;
} batch;

void dga_log_open(void)
{
    dga_journal_open(&journal[DGA_LOG_EVENTS], TAG, DGA_STATE_PAGES, DGA_STATE_PAGES);
    dga_journal_open(&journal[DGA_LOG_HISTORY], TAG, 2 * DGA_STATE_PAGES, DGA_PAGE_COUNT - 2 * DGA_STATE_PAGES);
}

void dga_log_fill(dga_entry_t *entry, uint8_t event, uint32_t time, const dga_monitor_result_t *result,
                  const uint32_t *value)
{
    const uint8_t codes[] = {result->verdict, result->alarm, result->rising,
                             result->reason,  result->gas,   result->paper};
    entry->time = time;
    entry->codes = event;
    for (uint8_t i = 0; i < sizeof codes; i++) {
        entry->codes = entry->codes << 4 | codes[i];
    }
    entry->amount = result->amount;
    entry->detail = (uint32_t)result->days << 16 | (uint32_t)result->zone << 8 | result->diagnosis.class_index;
    entry->model = DGA_MODEL_ID_LOW;
    for (uint8_t i = 0; i < DGA_LOG_GAS_COUNT; i++) {
        entry->value[i] = value[i];
    }
}

void dga_log_append(dga_log_t log, const dga_entry_t *entry)
{
    dga_journal_append(&journal[log], entry);
}

bool dga_log_event_after(uint32_t sequence, dga_entry_t *entry)
{
    return journal[DGA_LOG_EVENTS].sequence > sequence && dga_journal_load(&journal[DGA_LOG_EVENTS], entry);
}

bool dga_log_failed(void)
{
    return journal[DGA_LOG_EVENTS].failed || journal[DGA_LOG_HISTORY].failed;
}

/* Entries go out in the order in which they lie. The host sorts them by sequence number. */
static void select_batch(uint32_t from)
{
    batch.from = from;
    batch.count = 0;
    for (; from < SIZE && batch.count < DGA_LOG_BATCH; from = dga_record_after(TAG, START + from) - START) {
        if (dga_record_valid(TAG, START + from)) {
            batch.offset[batch.count++] = START + from;
        }
    }
    batch.next = from < SIZE ? from : UINT32_MAX;
}

uint8_t dga_log_write(dga_log_writable_t first, uint8_t count, const uint16_t *words)
{
    (void)count;
    switch (first) {
    case DGA_WRITE_LOG_FROM:
        select_batch(dga_join_words(words));
        break;
    }
    return 0;
}

uint32_t dga_log_read(dga_log_register_t reg, uint8_t index)
{
    const uint8_t entry = index / DGA_LOG_ENTRY_WORDS, word = index % DGA_LOG_ENTRY_WORDS;
    switch (reg) {
    case DGA_REG_LOG_FROM:
        return batch.from;
    case DGA_REG_LOG_NEXT:
        return batch.next;
    case DGA_REG_LOG_SIZE:
        return SIZE;
    case DGA_REG_LOG_ENTRIES:
        return entry < batch.count ? dga_port_storage_read(batch.offset[entry] + 4u * word) : 0;
    }
    return 0;
}
