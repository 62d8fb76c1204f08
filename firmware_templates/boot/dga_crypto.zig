//! Gives C the SHA-256 and the Ed25519 of Zig's standard library. dga_mcuboot.h declares both.
const crypto = @import("std").crypto;
const Ed25519 = crypto.sign.Ed25519;

export fn dga_sha256(bytes: [*]const u8, size: u32, digest: *[32]u8) void {
    crypto.hash.sha2.Sha256.hash(bytes[0..size], digest, .{});
}

export fn dga_ed25519_holds(signature: *const [64]u8, digest: *const [32]u8, key: *const [32]u8) bool {
    const public = Ed25519.PublicKey.fromBytes(key.*) catch return false;
    Ed25519.Signature.fromBytes(signature.*).verify(digest, public) catch return false;
    return true;
}
