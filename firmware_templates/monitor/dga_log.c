#include "dga_log.h"

#include "dga_pages.h"
#include "dga_port.h"

#define READING_TAG DGA_LOG_TAG('R')
#define UNSTORED 0u /* stands for dga_unstored among offsets: no entry lies there */
#define START ((uint32_t)DGA_STATE_PAGES * DGA_PAGE_SIZE)
#define END ((uint32_t)DGA_PAGE_COUNT * DGA_PAGE_SIZE)
#define LATEST_BYTES ((DGA_LOG_READINGS + 16u) * DGA_SLOT_SIZE) /* with some slots that power cuts have spoiled */

dga_entry_t dga_unstored, dga_loaded;

/* What the host has asked for. Its positions count from START. */
static struct {
    uint32_t from, next;
    uint8_t size;
    uint8_t reply[DGA_LOG_REPLY_BYTES];
} batch;

void dga_log_append(uint8_t event, dga_entry_t *entry)
{
    entry->codes = (uint32_t)event << 24 | (entry->codes & 0xFFFFFFu);
    dga_pages_append(event == DGA_EVENT_READING ? DGA_READINGS : event == DGA_EVENT_DAY ? DGA_DAYS : DGA_EVENTS, entry);
}

bool dga_log_last_event(dga_entry_t *entry)
{
    const uint32_t last = dga_journal_spared(&dga_journals[DGA_EVENTS]);
    if (last == DGA_NO_RECORD) {
        return false;
    }
    const uint32_t tag = dga_port_storage_read(last) == DGA_V1_TAG ? DGA_V1_TAG : DGA_LOG_TAG('L');
    dga_record_load(tag, last, entry);
    if (tag == DGA_V1_TAG || (entry->codes & DGA_LOG_V1_INSIDE)) { /* under 0.1.0, the pin followed the alarm */
        entry->marks = dga_entry_alarm(entry) == DGA_VERDICT_FAULT ? DGA_MARK_PIN : 0u;
    }
    return true;
}

bool dga_log_last_reading(dga_entry_t *entry)
{
    return dga_journal_load(&dga_journals[DGA_READINGS], entry);
}

/* Whether a place may hold one of the latest readings. Large pages hold thousands, and a spare page their doubles. */
static bool among_latest(uint32_t offset)
{
    const uint32_t newest = dga_journals[DGA_READINGS].newest;
    if (newest % DGA_PAGE_SIZE >= LATEST_BYTES) {
        return newest - offset < LATEST_BYTES;
    }
    if (DGA_PAGES_CARRY) {
        return offset / DGA_PAGE_SIZE == newest / DGA_PAGE_SIZE;
    }
    uint32_t later = 0; /* pages that were begun after it; all but one of them are full */
    for (uint32_t page = START; page < END; page += DGA_PAGE_SIZE) {
        if (dga_port_storage_read(page) == READING_TAG &&
            dga_port_storage_read(page + 4u) > dga_port_storage_read(offset + 4u)) {
            later++;
        }
    }
    return later * DGA_PAGE_SLOTS < LATEST_BYTES / DGA_SLOT_SIZE + DGA_PAGE_SLOTS;
}

/* Returns the first whole entry from `offset` on, or END. With `latest`, it must be one of the latest readings. */
static uint32_t find_entry(uint32_t offset, bool latest)
{
    while (offset < END) {
        const uint32_t tag = dga_pages_tag(offset), page_end = offset - offset % DGA_PAGE_SIZE + DGA_PAGE_SIZE;
        for (; (latest ? tag == READING_TAG : tag != 0u) && offset < page_end; offset = dga_record_after(tag, offset)) {
            if ((!latest || among_latest(offset)) && dga_record_valid(tag, offset)) {
                return offset;
            }
        }
        offset = page_end;
    }
    return END;
}

/* The page is asked, since a record's own tag may have lost power, and then reads differently each time. */
static uint32_t tag_at(uint32_t offset)
{
    const uint32_t tag = dga_pages_tag(offset);
    return tag ? tag : READING_TAG;
}

static uint32_t after(uint32_t offset)
{
    return dga_record_after(tag_at(offset), offset);
}

bool dga_log_next_reading(uint32_t *position, uint32_t first, uint32_t last, dga_entry_t *entry)
{
    for (uint32_t offset = START + *position; offset < END; offset = dga_record_after(READING_TAG, offset)) {
        const uint32_t time = dga_port_storage_read(offset + DGA_PAYLOAD);
        if (time >= first && time <= last && among_latest(offset) && dga_record_valid(READING_TAG, offset)) {
            *position = after(offset) - START;
            dga_record_load(READING_TAG, offset, entry);
            return true;
        }
    }
    return false;
}

bool dga_log_failed(void)
{
    return dga_journals[DGA_EVENTS].failed || dga_journals[DGA_READINGS].failed || dga_journals[DGA_DAYS].failed;
}

/* ---- Downloading ---- */

/* A word of the record at `offset`, or of the unstored peaks, whose number puts them after all others. */
static uint32_t word_of(uint32_t offset, uint32_t at)
{
    if (offset != UNSTORED) {
        const uint32_t tag = tag_at(offset);
        return at == 0u ? tag : at < DGA_PAYLOAD + (tag & 0xFFFFu) ? dga_port_storage_read(offset + at) : 0u;
    }
    if (at < DGA_PAYLOAD) {
        return at == 0u ? READING_TAG : UINT32_MAX;
    }
    const uint8_t *const bytes = (const uint8_t *)&dga_unstored + at - DGA_PAYLOAD;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* Adds an entry to the reply, if it fits. Packed, each word is its difference in bits from the entry at `before`, seven
   to a byte from the lowest up, and the reply's first byte counts the entries. */
static bool add_entry(uint32_t offset, uint32_t before)
{
    const bool packed = (batch.from & DGA_LOG_PACKED) != 0u;
    uint32_t size = batch.size;
    if (!packed && size + 4u * DGA_LOG_ENTRY_WORDS > DGA_LOG_REPLY_BYTES) {
        return false;
    }
    for (uint32_t at = 0; at < 4u * DGA_LOG_ENTRY_WORDS; at += 4u) {
        uint32_t word = word_of(offset, at) ^ (packed && batch.reply[0] ? word_of(before, at) : 0u);
        for (uint8_t done = 0; packed ? done == 0u || word != 0u : done < 4u; done++) {
            if (size == DGA_LOG_REPLY_BYTES) {
                return false;
            }
            batch.reply[size++] = (uint8_t)(packed ? word | (word > 0x7Fu ? 0x80u : 0u) : word >> 24);
            word = packed ? word >> 7 : word << 8;
        }
    }
    batch.size = (uint8_t)size;
    batch.reply[0] = (uint8_t)(batch.reply[0] + packed);
    return true;
}

/* Entries go out in the order in which they lie. The host sorts them by sequence number. */
static void select_batch(uint32_t from)
{
    const uint32_t options = from & (DGA_LOG_LATEST | DGA_LOG_PACKED);
    const bool latest = (from & DGA_LOG_LATEST) != 0u;
    uint32_t offset = find_entry(START + from - options, latest), before = UNSTORED;
    for (uint8_t i = 0; i < DGA_LOG_REPLY_BYTES; i++) {
        batch.reply[i] = 0;
    }
    batch.from = from;
    batch.size = from & DGA_LOG_PACKED ? 1u : 0u;
    if (from == options && dga_unstored.count) {
        (void)add_entry(UNSTORED, before);
    }
    while (offset < END && add_entry(offset, before)) {
        before = offset;
        offset = find_entry(after(offset), latest);
    }
    batch.next = offset < END ? offset - START + options : UINT32_MAX;
}

uint32_t dga_log_read(dga_log_register_t reg, uint8_t index)
{
    const uint8_t *const bytes = &batch.reply[4u * index];
    switch (reg) {
    case DGA_REG_LOG_FROM:
        return batch.from;
    case DGA_REG_LOG_NEXT:
        return batch.next;
    case DGA_REG_LOG_SIZE:
        return END - START;
    case DGA_REG_LOG_ENTRIES:
        return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
    }
    return 0;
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
