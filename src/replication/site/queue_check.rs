//! Looking for damage in a dictionary's queue.

use super::Site;
use crate::error::Result;
use crate::replication::queue::{Next, Reader};
use crate::storage::Finding;

impl Site {
    /// Reads every segment.
    pub(super) fn check_queue(&mut self) -> Result<Vec<Finding>> {
        let (head, segments) = (self.head()?, self.segments());
        let mut starts = segments.list_sealed()?;
        starts.retain(|lsn| *lsn < head.segment.lsn);
        starts.extend((head.end > 0).then_some(head.segment.lsn));
        let mut findings = Vec::new();
        for (index, &start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).map_or(head.tail.lsn, |next| *next);
            let read = || -> Result<u64> {
                let Some(mut reader) = Reader::at_segment(segments, &head, start)? else { return Ok(start) };
                while reader.position().lsn < end && !matches!(reader.next(&head)?, Next::End | Next::Gap) {}
                Ok(reader.position().lsn)
            };
            match read() {
                Err(error) => findings.push(Finding::new(segments.current(), error)),
                Ok(reached) if start == head.segment.lsn && reached < end => {
                    findings.push(Finding::new(
                        segments.current(),
                        format_args!("LSNs {} to {end} are missing", reached + 1),
                    ));
                }
                Ok(_) => {}
            }
        }
        Ok(findings)
    }
}
