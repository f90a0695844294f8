//! Integers at fixed places in a buffer whose length the caller has checked.

#[inline]
pub(super) fn array_at<const LENGTH: usize>(bytes: &[u8], offset: usize) -> [u8; LENGTH] {
    let mut array = [0; LENGTH];
    array.copy_from_slice(&bytes[offset..offset + LENGTH]);
    array
}

#[inline]
pub(super) fn u16_at(bytes: &[u8], offset: usize) -> u16 {
    u16::from_le_bytes(array_at(bytes, offset))
}

#[inline]
pub(super) fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(array_at(bytes, offset))
}

#[inline]
pub(super) fn put(bytes: &mut [u8], offset: usize, content: &[u8]) {
    bytes[offset..offset + content.len()].copy_from_slice(content);
}
