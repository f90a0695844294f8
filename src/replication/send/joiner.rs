//! Joining the batches of a backlog, so that the target commits many at once.
//!
//! A commit rewrites each index page that it touches, so scattered keys cost far less a row in a large one. A batch
//! that is joined to the next travels at once, without its position, and so neither end holds more than one copy.

use std::time::Duration;

use crate::replication::Request;
use crate::replication::ledger::Position;

/// Each run may be twice the size of the one before, up to this.
const RUN_LIMIT_BYTES: usize = 8 << 20;
/// So that a slow line or target still shows progress, and a broken line loses little.
const RUN_TIME: Duration = Duration::from_millis(500);

/// Whole batches that the target has, and has not been told to commit.
struct Run {
    reached: Position,
    bytes: usize,
    began_at: Duration,
}

#[derive(Default)]
pub struct Joiner {
    run: Option<Run>,
    limit_bytes: usize,
    /// The next batch takes a turn, or ends a transaction that came in parts.
    stands_alone: bool,
}

impl Joiner {
    pub fn is_open(&self) -> bool {
        self.run.is_some()
    }

    pub fn is_overdue(&self, now: Duration) -> bool {
        self.run.as_ref().is_some_and(|run| now - run.began_at >= RUN_TIME)
    }

    /// The request that has the target commit the open run.
    pub fn end(&mut self) -> Option<Request> {
        self.run.take().map(|run| Request::Items(Vec::new(), Some(run.reached)))
    }

    /// What to send for a request, in order. `more_follows` if another batch is to come without a wait.
    pub fn pass(&mut self, request: Request, more_follows: bool, now: Duration) -> [Option<Request>; 2] {
        let (items, reached) = match request {
            Request::Items(items, Some(reached)) => (items, reached),
            Request::Plan(_) => return [None, Some(request)],
            _ => {
                self.stands_alone |= matches!(request, Request::Turn(_) | Request::Items(..));
                return [self.end(), Some(request)];
            }
        };
        let may_go_on = !std::mem::take(&mut self.stands_alone) && more_follows && !self.is_overdue(now);
        let (earlier_bytes, began_at) = self.run.take().map_or((0, now), |run| (run.bytes, run.began_at));
        let bytes = earlier_bytes + items.len();
        if may_go_on && bytes < self.limit_bytes {
            self.run = Some(Run { reached, bytes, began_at });
            return [None, Some(Request::Items(items, None))];
        }
        self.limit_bytes = if more_follows { (2 * bytes).min(RUN_LIMIT_BYTES) } else { 0 };
        [None, Some(Request::Items(items, Some(reached)))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replication::stream::Turn;

    const MB: usize = 1 << 20;

    fn at(lsn: u64) -> Option<Position> {
        Some(Position { lsn, nonce: 7 })
    }

    fn pass(joiner: &mut Joiner, request: Request) -> Vec<Request> {
        joiner.pass(request, true, Duration::ZERO).into_iter().flatten().collect()
    }

    /// With a run that is open at LSN 2.
    fn joining() -> Joiner {
        let mut joiner = Joiner::default();
        pass(&mut joiner, Request::Items(vec![0; 100], at(1)));
        assert_eq!(pass(&mut joiner, Request::Items(vec![2], at(2))), [Request::Items(vec![2], None)]);
        joiner
    }

    #[test]
    fn runs_double_up_to_the_limit() {
        let mut joiner = Joiner::default();
        let ends = |lsn: &u64| {
            matches!(pass(&mut joiner, Request::Items(vec![0; MB], at(*lsn)))[..], [Request::Items(_, Some(_))])
        };
        assert_eq!((1..=32).filter(ends).collect::<Vec<_>>(), [1, 3, 7, 15, 23, 31]);
    }

    #[test]
    fn a_turn_or_a_part_is_joined_to_nothing() {
        for request in [Request::Turn(Turn::Seeded), Request::Items(vec![3], None)] {
            let mut joiner = joining();
            assert_eq!(pass(&mut joiner, request.clone()), [Request::Items(Vec::new(), at(2)), request]);
            assert_eq!(pass(&mut joiner, Request::Items(vec![4], at(4))), [Request::Items(vec![4], at(4))]);
        }
    }

    #[test]
    fn a_run_ends_with_the_backlog_or_when_it_is_old() {
        for (more_follows, now) in [(false, Duration::ZERO), (true, RUN_TIME)] {
            let (mut joiner, batch) = (joining(), Request::Items(vec![3], at(3)));
            assert_eq!(joiner.pass(batch.clone(), more_follows, now), [None, Some(batch)]);
            assert_eq!(joiner.end(), None);
        }
    }
}
