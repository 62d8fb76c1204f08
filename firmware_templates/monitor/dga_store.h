/* Journals in flash that survive a power cut at any instant.

   A journal is a ring of two or more pages, filled with records of one size:

     tag, sequence number, payload, CRC-32 of all those, and erased words up to a whole number of programming units

   The units are programmed from the record's last to its first, each once. The first to be programmed claims the place,
   and the last seals the record. On plain flash those are the CRC and the tag. With error correction a torn unit is
   lost as a whole, so two units of zeros follow the record to do those jobs: its seal, and its claim.

   A page is erased just before its first record, and never while it holds the newest one, so pages wear alike and a
   cut can only lose the record being written. Sequence numbers rise across all journals. */
#ifndef DGA_STORE_H
#define DGA_STORE_H

#include <stdbool.h>
#include <stdint.h>

#include "dga_map.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DGA_NO_RECORD UINT32_MAX

/* Names a payload: a letter, the version of its layout, and its size, which must be a multiple of 4. */
#define DGA_TAG(letter, version, bytes) ((uint32_t)(letter) << 24 | (uint32_t)(version) << 16 | (uint32_t)(bytes))

/* Bytes in a seal or a claim that is a unit of its own. */
#define DGA_MARK_SIZE (DGA_PROGRAM_SIZE > 4u ? DGA_PROGRAM_SIZE : 0u)

/* Bytes of flash that a record takes: the payload, three words, the rest of the last unit, and any marks. */
#define DGA_RECORD_SIZE(payload_bytes) \
    (((payload_bytes) + 12u + DGA_PROGRAM_SIZE - 1u) / DGA_PROGRAM_SIZE * DGA_PROGRAM_SIZE + 2u * DGA_MARK_SIZE)

typedef struct {
    uint32_t tag;
    uint32_t newest;   /* offset of the newest record, or DGA_NO_RECORD */
    uint32_t sequence; /* its number, or 0 */
    uint32_t followed; /* offset of a still newer record with another tag, or DGA_NO_RECORD */
    uint8_t first_page, end_page;
    bool failed; /* the latest append did not hold */
} dga_journal_t;

/* Finds the newest record. Open every journal before appending to any. */
void dga_journal_open(dga_journal_t *journal, uint32_t tag, uint8_t first_page, uint8_t page_count);

/* For a change of layout. If `earlier`, which has another tag, holds a newer record in these pages, the next append
   starts on the page after that record and leaves it whole. */
void dga_journal_follow(dga_journal_t *journal, const dga_journal_t *earlier);

/* Copies the newest payload. Returns false, and copies nothing, if there is none. */
bool dga_journal_load(const dga_journal_t *journal, void *payload);

/* Writes a record and reads it back. A page that fails is passed over. */
void dga_journal_append(dga_journal_t *journal, const void *payload);

/* The record whose page must not be erased, or DGA_NO_RECORD. */
static inline uint32_t dga_journal_spared(const dga_journal_t *journal)
{
    return journal->followed != DGA_NO_RECORD ? journal->followed : journal->newest;
}

/* The two halves of an append, for a journal that is no ring. The first returns a free place in the newest record's
   page, or else the start of a page: the caller then chooses and erases one. The second writes and reads back. */
uint32_t dga_journal_place(const dga_journal_t *journal);
bool dga_journal_put(dga_journal_t *journal, uint32_t offset, const void *payload);

/* Writes a copy of an earlier record, with the sequence number that it had. */
bool dga_record_restore(uint32_t tag, uint32_t offset, uint32_t sequence, const void *payload);

/* The sequence number of the newest record with this tag in a page, or 0. */
uint32_t dga_page_sequence(uint32_t tag, uint8_t page);

/* Whether a whole record with this tag lies at `offset`. */
bool dga_record_valid(uint32_t tag, uint32_t offset);

/* Copies the payload of such a record. */
void dga_record_load(uint32_t tag, uint32_t offset, void *payload);

/* Where the record after the one at `offset` belongs. Records do not cross pages. */
uint32_t dga_record_after(uint32_t tag, uint32_t offset);

#ifdef __cplusplus
}
#endif

#endif
