//! A hint to the processor.

const LINE_BYTES: usize = 64;
/// Beyond this the processor notices by itself that the bytes are read in order.
const LINE_LIMIT: usize = 4;

/// Starts to bring bytes into the processor's cache, and does not wait for them.
#[inline]
pub fn prefetch(bytes: &[u8]) {
    bytes.iter().step_by(LINE_BYTES).take(LINE_LIMIT).chain(bytes.last()).for_each(prefetch_line);
}

#[inline]
fn prefetch_line(_byte: &u8) {
    // SAFETY: every processor of this kind has the instruction, and it only reads.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(_byte).cast());
    }
}
