//! The library alone, for the Windows packages. Cargo gives no link-time optimisation to a DLL whose crate is also
//! an rlib, and without it the DLL is over 10 MB.

use ace as _;
