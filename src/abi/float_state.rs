//! Pascal programs unmask floating-point traps, which would turn our arithmetic into their exceptions.

/// Holds the default floating-point state, and gives the host its own back when dropped.
pub struct DefaultFloatState {
    _host: Option<processor::HostState>,
}

impl DefaultFloatState {
    #[inline(always)]
    pub fn enter() -> Self {
        Self { _host: processor::HostState::replace_if_unusual() }
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod processor {
    use std::arch::asm;

    const SSE_DEFAULT: u32 = 0x1F80;
    const SSE_CONTROL_BITS: u32 = 0xFFC0;
    const X87_DEFAULT: u16 = 0x027F;
    /// Masks, rounding, and at least double precision: Linux starts with extended, which is as good.
    const X87_CONTROL_BITS: u16 = 0x0E3F;

    pub struct HostState {
        sse: u32,
        x87: u16,
    }

    impl HostState {
        /// Reading the two words is cheap and loading them is not, so most hosts pay only for the first.
        #[inline(always)]
        pub fn replace_if_unusual() -> Option<Self> {
            let (sse, x87) = read();
            if sse & SSE_CONTROL_BITS == SSE_DEFAULT && (x87 ^ X87_DEFAULT) & X87_CONTROL_BITS == 0 {
                return None;
            }
            load(SSE_DEFAULT, X87_DEFAULT);
            Some(Self { sse, x87 })
        }
    }

    impl Drop for HostState {
        fn drop(&mut self) {
            load(self.sse, self.x87);
        }
    }

    #[inline(always)]
    fn read() -> (u32, u16) {
        let (mut sse, mut x87) = (0_u32, 0_u16);
        // SAFETY: each instruction writes one of the two locals.
        unsafe { asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &raw mut sse, in(reg) &raw mut x87, options(nostack)) };
        (sse, x87)
    }

    /// Pending x87 exceptions are cleared first, or unmasking would raise them.
    fn load(sse: u32, x87: u16) {
        // SAFETY: both words are the defaults, or were read from this processor.
        unsafe { asm!("fnclex", "ldmxcsr [{}]", "fldcw [{}]", in(reg) &sse, in(reg) &x87, options(nostack)) };
    }

    #[test]
    fn a_pascal_host_is_not_trapped_and_keeps_its_state() {
        let before = read();
        load(0x1900, 0x1372);
        let mut quotient = 0.0;
        crate::abi::guard::guard(|| {
            quotient = std::hint::black_box(1.0) / std::hint::black_box(0.0);
            Ok(())
        });
        let after = read();
        load(before.0, before.1);
        assert_eq!((quotient, after), (f64::INFINITY, (0x1900, 0x1372)));
    }
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
mod processor {
    pub struct HostState;

    impl HostState {
        pub fn replace_if_unusual() -> Option<Self> {
            None
        }
    }
}
