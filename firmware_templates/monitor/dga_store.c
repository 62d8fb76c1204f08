#include "dga_store.h"

#include "dga_map.h"
#include "dga_port.h"

#define ERASED UINT32_MAX
#define HEADER_SIZE 8u
#define ATTEMPTS 3

static uint32_t last_sequence;

static uint32_t payload_size(uint32_t tag)
{
    return tag & 0xFFFFu;
}

static uint32_t record_size(uint32_t tag)
{
    return HEADER_SIZE + payload_size(tag) + 4;
}

static uint32_t page_start(uint32_t offset)
{
    return offset - offset % DGA_PAGE_SIZE;
}

static bool fits(uint32_t tag, uint32_t offset)
{
    return offset % DGA_PAGE_SIZE + record_size(tag) <= DGA_PAGE_SIZE;
}

/* zlib's CRC-32, on a word's bytes from the lowest up. Start from all ones, and invert at the end. */
static uint32_t crc_word(uint32_t crc, uint32_t word)
{
    crc ^= word;
    for (uint8_t bit = 0; bit < 32; bit++) {
        crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return crc;
}

bool dga_record_valid(uint32_t tag, uint32_t offset)
{
    if (offset % 4 || !fits(tag, offset) || dga_port_storage_read(offset) != tag) {
        return false;
    }
    const uint32_t last = offset + record_size(tag) - 4;
    uint32_t crc = UINT32_MAX;
    for (; offset < last; offset += 4) {
        crc = crc_word(crc, dga_port_storage_read(offset));
    }
    return dga_port_storage_read(last) == ~crc;
}

uint32_t dga_record_after(uint32_t tag, uint32_t offset)
{
    const uint32_t next = offset + record_size(tag), next_page = page_start(offset) + DGA_PAGE_SIZE;
    return next < next_page && fits(tag, next) ? next : next_page;
}

/* A page fills in order, so its newest record is its last whole one. */
static uint32_t newest_in_page(uint32_t tag, uint32_t page)
{
    for (uint32_t slot = DGA_PAGE_SIZE / record_size(tag); slot-- > 0;) {
        const uint32_t offset = page + slot * record_size(tag);
        if (dga_record_valid(tag, offset)) {
            return offset;
        }
    }
    return DGA_NO_RECORD;
}

void dga_journal_open(dga_journal_t *journal, uint32_t tag, uint8_t first_page, uint8_t page_count)
{
    const uint32_t start = (uint32_t)first_page * DGA_PAGE_SIZE, end = start + (uint32_t)page_count * DGA_PAGE_SIZE;
    *journal = (dga_journal_t){.tag = tag, .start = start, .end = end, .newest = DGA_NO_RECORD};
    for (uint32_t page = start; page < end; page += DGA_PAGE_SIZE) {
        const uint32_t offset = newest_in_page(tag, page);
        const uint32_t sequence = offset == DGA_NO_RECORD ? 0 : dga_port_storage_read(offset + 4);
        if (sequence > journal->sequence) {
            journal->newest = offset;
            journal->sequence = sequence;
        }
    }
    if (journal->sequence > last_sequence) {
        last_sequence = journal->sequence;
    }
}

bool dga_journal_load(const dga_journal_t *journal, void *payload)
{
    uint8_t *const bytes = payload;
    if (journal->newest == DGA_NO_RECORD) {
        return false;
    }
    for (uint32_t at = 0; at < payload_size(journal->tag); at++) {
        bytes[at] = (uint8_t)(dga_port_storage_read(journal->newest + HEADER_SIZE + (at & ~3u)) >> at % 4 * 8);
    }
    return true;
}

static bool blank(uint32_t tag, uint32_t offset)
{
    for (uint32_t at = 0; at < record_size(tag); at += 4) {
        if (dga_port_storage_read(offset + at) != ERASED) {
            return false;
        }
    }
    return true;
}

static bool write_record(uint32_t tag, uint32_t offset, const uint8_t *bytes)
{
    uint32_t crc = crc_word(crc_word(UINT32_MAX, tag), ++last_sequence);
    uint32_t at = offset + HEADER_SIZE;
    if (!dga_port_storage_program(offset + 4, last_sequence)) {
        return false;
    }
    for (const uint8_t *const end = bytes + payload_size(tag); bytes < end; bytes += 4, at += 4) {
        const uint32_t word = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
        if (!dga_port_storage_program(at, word)) {
            return false;
        }
        crc = crc_word(crc, word);
    }
    return dga_port_storage_program(at, ~crc) && dga_port_storage_program(offset, tag) &&
           dga_port_storage_read(offset + 4) == last_sequence && dga_record_valid(tag, offset);
}

void dga_journal_append(dga_journal_t *journal, const void *payload)
{
    const uint32_t tag = journal->tag;
    const bool empty = journal->newest == DGA_NO_RECORD;
    uint32_t offset = empty ? journal->start : dga_record_after(tag, journal->newest);
    /* What a power cut left half written cannot be programmed again. */
    while (offset % DGA_PAGE_SIZE && !blank(tag, offset)) {
        offset = dga_record_after(tag, offset);
    }

    /* The search always starts from the newest record, so memory that keeps failing costs the same few pages. */
    journal->failed = true;
    for (uint8_t attempt = 0; attempt < ATTEMPTS; attempt++, offset = page_start(offset) + DGA_PAGE_SIZE) {
        if (offset == journal->end) {
            offset = journal->start;
        }
        if (offset % DGA_PAGE_SIZE == 0) {
            if (!empty && offset == page_start(journal->newest)) {
                return;
            }
            if (!dga_port_storage_erase((uint8_t)(offset / DGA_PAGE_SIZE))) {
                continue;
            }
        }
        if (write_record(tag, offset, payload)) {
            journal->newest = offset;
            journal->sequence = last_sequence;
            journal->failed = false;
            return;
        }
    }
}
