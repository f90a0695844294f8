//! The memory of failed logins, which slows down guessing.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use crate::codes::DEUCE_LOCKED_OUT;
use crate::error::Result;
use crate::fail;

const WINDOW: Duration = Duration::from_secs(60);
const ACCOUNT_FAILURE_LIMIT: usize = 10;
/// Higher, so that one wrong password does not shut out all the other sites behind a router.
const ADDRESS_FAILURE_LIMIT: usize = 100;
const MEMORY_LIMIT: usize = 20_000;

/// An IPv6 site has a whole /64 to itself, so that counts as one address.
pub fn origin(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// One user of one dictionary, as a digest of both names.
pub type Account = [u8; 16];

#[derive(Default)]
pub struct Throttle {
    /// Oldest first.
    failures: VecDeque<(Duration, IpAddr, Option<Account>)>,
}

impl Throttle {
    pub fn check(&mut self, now: Duration, address: IpAddr, account: Option<Account>) -> Result<()> {
        while self.failures.pop_front_if(|(time, ..)| now.saturating_sub(*time) >= WINDOW).is_some() {}
        let address = origin(address);
        let own = || self.failures.iter().filter(|failure| failure.1 == address);
        if own().count() >= ADDRESS_FAILURE_LIMIT
            || account.is_some() && own().filter(|failure| failure.2 == account).count() >= ACCOUNT_FAILURE_LIMIT
        {
            fail!(DEUCE_LOCKED_OUT, "too many failed logins from this address; try again in {} s", WINDOW.as_secs());
        }
        Ok(())
    }

    pub fn record(&mut self, now: Duration, address: IpAddr, account: Option<Account>) {
        if self.failures.len() == MEMORY_LIMIT {
            self.failures.pop_front();
        }
        self.failures.push_back((now, origin(address), account));
    }
}
