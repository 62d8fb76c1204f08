#include "dga_mcuboot.h"

#include <stddef.h>

#include "dga_update_state.h"

/* Offsets in the header. */
enum { MAGIC = 0, HEADER_SIZE = 8, PROTECTED_SIZE = 10, FIRMWARE_SIZE = 12, FLAGS = 16 };

#define ENTRY_HEAD 4u /* a kind and a length of 16 bits each; the list of entries begins likewise */
#define LABEL_SIZE (2u * DGA_ID_SIZE)

static uint32_t get16(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static uint32_t get32(const uint8_t *bytes)
{
    return get16(bytes) | get16(bytes + 2) << 16;
}

static bool same(const uint8_t *first, const uint8_t *second, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++) {
        if (first[i] != second[i]) {
            return false;
        }
    }
    return true;
}

/* Entries of other kinds, such as the hash of the key, are passed over. */
static bool find_entries(dga_mcuboot_t *image, const uint8_t *list, uint32_t room)
{
    if (room < ENTRY_HEAD || get16(list) != DGA_ENTRIES_MAGIC || get16(list + 2) > room) {
        return false;
    }
    const uint32_t end = get16(list + 2);
    for (uint32_t at = ENTRY_HEAD; at < end;) {
        if (end - at < ENTRY_HEAD) {
            return false;
        }
        const uint32_t kind = get16(list + at), length = get16(list + at + 2);
        at += ENTRY_HEAD;
        if (length > end - at) {
            return false;
        }
        if (kind == DGA_ENTRY_SHA256 && length == DGA_DIGEST_SIZE) {
            image->digest = list + at;
        } else if (kind == DGA_ENTRY_ED25519 && length == DGA_SIGNATURE_SIZE) {
            image->signature = list + at;
        }
        at += length;
    }
    return image->digest != NULL;
}

uint8_t dga_mcuboot_open(dga_mcuboot_t *image, const uint8_t *bytes, uint32_t size)
{
    *image = (dga_mcuboot_t){.release = 0};
    if (size < DGA_HEADER_SIZE || get32(bytes + MAGIC) != DGA_IMAGE_MAGIC) {
        return DGA_OUTCOME_MALFORMED;
    }
    image->release = dga_release_of(get32(bytes + DGA_VERSION_OFFSET));

    /* Every flag asks for something that this boot loader does not do, such as decrypting or loading into RAM. */
    const uint32_t firmware = get32(bytes + FIRMWARE_SIZE), guarded = get16(bytes + PROTECTED_SIZE);
    if (get16(bytes + HEADER_SIZE) != DGA_HEADER_SIZE || get32(bytes + FLAGS) != 0u || firmware < LABEL_SIZE ||
        firmware > size - DGA_HEADER_SIZE || guarded > size - DGA_HEADER_SIZE - firmware) {
        return DGA_OUTCOME_MALFORMED;
    }
    const uint32_t covered = DGA_HEADER_SIZE + firmware + guarded;
    if (!find_entries(image, bytes + covered, size - covered)) {
        return DGA_OUTCOME_MALFORMED;
    }
    image->label = bytes + DGA_HEADER_SIZE + firmware - LABEL_SIZE;

    uint8_t digest[DGA_DIGEST_SIZE];
    dga_sha256(bytes, covered, digest);
    return same(digest, image->digest, DGA_DIGEST_SIZE) ? DGA_OUTCOME_NONE : DGA_OUTCOME_DAMAGED;
}

uint8_t dga_mcuboot_judge(const dga_mcuboot_t *image, uint32_t running_release)
{
    if (!image->signature) {
        return DGA_OUTCOME_UNSIGNED;
    }
    if (!dga_ed25519_holds(image->signature, image->digest, dga_boot_key)) {
        return DGA_OUTCOME_OTHER_KEY;
    }
    if (!same(image->label, dga_boot_board, DGA_ID_SIZE)) {
        return DGA_OUTCOME_OTHER_BOARD;
    }
    if (!same(image->label + DGA_ID_SIZE, dga_boot_product, DGA_ID_SIZE)) {
        return DGA_OUTCOME_OTHER_PRODUCT;
    }
    return image->release < running_release ? DGA_OUTCOME_OLDER_RELEASE : DGA_OUTCOME_NONE;
}
