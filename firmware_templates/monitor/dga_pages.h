/* How the log's three journals share the pages that follow the state's.

   A page holds entries of one kind. Each kind has a quota of pages, and then erases its own oldest, so none pushes
   another out. Entries of release 0.1.0 stay while any page is free, and then give way oldest first. */
#ifndef DGA_PAGES_H
#define DGA_PAGES_H

#include "dga_log.h"
#include "dga_store.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DGA_EVENTS, DGA_READINGS, DGA_DAYS, DGA_KINDS };

#define DGA_LOG_TAG(letter) DGA_TAG(letter, DGA_LOG_VERSION, sizeof(dga_entry_t))
#define DGA_V1_TAG DGA_TAG('L', 1, 48)
#define DGA_PAYLOAD 8u /* bytes from the start of a record */
#define DGA_SLOT_SIZE DGA_RECORD_SIZE((uint32_t)sizeof(dga_entry_t))
#define DGA_PAGE_SLOTS (DGA_PAGE_SIZE / DGA_SLOT_SIZE)

/* Under 8 pages there are not two for each kind. Each then has one, and when that is full it takes its latest entries
   along to a spare page. The page that it leaves, with their doubles, becomes the spare. */
#define DGA_PAGES_CARRY (DGA_PAGE_COUNT < 8u)

extern dga_journal_t dga_journals[DGA_KINDS];

/* Returns whether the log shows that a state was once saved. */
bool dga_pages_open(void);

/* The tag of the entries in the page around `offset`, or 0. */
uint32_t dga_pages_tag(uint32_t offset);

void dga_pages_append(uint8_t kind, const dga_entry_t *entry);

#ifdef __cplusplus
}
#endif

#endif
