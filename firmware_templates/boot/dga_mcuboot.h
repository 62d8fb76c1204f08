/* Reads and checks an MCUboot image:

     header, firmware ending in its label, protected entries if any, entries with the digest and the signature

   The digest is the SHA-256 of all before the last part, and the signature is Ed25519's over that digest. */
#ifndef DGA_MCUBOOT_H
#define DGA_MCUBOOT_H

#include <stdbool.h>
#include <stdint.h>

#include "dga_slots.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DGA_DIGEST_SIZE 32u
#define DGA_SIGNATURE_SIZE 64u
#define DGA_KEY_SIZE 32u

typedef struct {
    uint32_t release;
    const uint8_t *label; /* DGA_ID_SIZE bytes that name the board, and as many for the product */
    const uint8_t *digest;
    const uint8_t *signature; /* null if there is none */
} dga_mcuboot_t;

/* What this boot loader accepts. */
extern const uint8_t dga_boot_key[DGA_KEY_SIZE], dga_boot_board[DGA_ID_SIZE], dga_boot_product[DGA_ID_SIZE];

/* Finds the parts and checks the digest. It reads nothing outside the `size` bytes, whatever they hold. Returns
   DGA_OUTCOME_NONE, or the reason to refuse them. The release is 0 if there is no header. */
uint8_t dga_mcuboot_open(dga_mcuboot_t *image, const uint8_t *bytes, uint32_t size);

/* Returns DGA_OUTCOME_NONE if an opened image may take the place of that release, or else the reason why not. */
uint8_t dga_mcuboot_judge(const dga_mcuboot_t *image, uint32_t running_release);

/* From dga_crypto.zig. */
void dga_sha256(const uint8_t *bytes, uint32_t size, uint8_t digest[DGA_DIGEST_SIZE]);
bool dga_ed25519_holds(const uint8_t signature[DGA_SIGNATURE_SIZE], const uint8_t digest[DGA_DIGEST_SIZE],
                       const uint8_t key[DGA_KEY_SIZE]);

#ifdef __cplusplus
}
#endif

#endif
