//! How often commits may wake a sender.
//!
//! One that followed a busy writer commit by commit would take a share of its processor and disk, and make the target
//! sync as often. So after a burst it looks at intervals, and finds many commits each time.

use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(5);
/// The wake-ups that may come without a pause, after a quiet time.
const BURST: u32 = 16;

#[derive(Default)]
pub struct Pace {
    /// When the wake-ups so far would have ended, had each taken an interval.
    spent_until: Duration,
}

impl Pace {
    pub fn count_wake_up(&mut self, now: Duration) {
        self.spent_until = self.spent_until.max(now) + INTERVAL;
    }

    /// How long to stay deaf to commits. It is never more than an interval.
    pub fn pause(&self, now: Duration) -> Duration {
        self.spent_until.saturating_sub(now + INTERVAL * BURST).min(INTERVAL)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that 1000 wake-ups spend in pauses, when each commit comes `gap` after the sender begins to wait.
    fn paused(gap: Duration) -> Duration {
        let (mut pace, mut now) = (Pace::default(), Duration::ZERO);
        for _ in 0..1000 {
            now += pace.pause(now) + gap;
            pace.count_wake_up(now);
        }
        now - gap * 1000
    }

    #[test]
    fn only_a_busy_writer_meets_pauses() {
        assert_eq!(paused(Duration::from_millis(10)), Duration::ZERO);
        assert_eq!(paused(Duration::ZERO), Duration::from_millis(5 * 983));
    }
}
