//! Who may use a file or an event that we create.

use std::{io, ptr};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;

use super::{checked, wide};

pub struct Permissions(SECURITY_ATTRIBUTES);

impl Permissions {
    /// The owner, the system and administrators, whatever the folder grants to others.
    pub fn private_file() -> io::Result<Self> {
        Self::parse("D:P(A;;FA;;;S-1-3-4)(A;;FA;;;SY)(A;;FA;;;BA)")
    }

    /// Grants `rights` to every account, since a service and a desktop program have different ones.
    pub fn for_all_accounts(rights: u32) -> io::Result<Self> {
        Self::parse(&format!("D:(A;;{rights:#x};;;AU)"))
    }

    fn parse(description: &str) -> io::Result<Self> {
        let mut attributes =
            SECURITY_ATTRIBUTES { nLength: size_of::<SECURITY_ATTRIBUTES>() as u32, ..Default::default() };
        // SAFETY: the text ends in a NUL, and the descriptor is freed by `drop`.
        checked(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                wide(description).as_ptr(),
                SDDL_REVISION_1,
                &mut attributes.lpSecurityDescriptor,
                ptr::null_mut(),
            )
        })?;
        Ok(Self(attributes))
    }

    pub fn attributes(&self) -> &SECURITY_ATTRIBUTES {
        &self.0
    }
}

impl Drop for Permissions {
    fn drop(&mut self) {
        // SAFETY: the system allocated the descriptor for us alone.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}
