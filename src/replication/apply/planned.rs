//! A stream in a mode other than `MIRROR`, at a dictionary.

use super::inquiry::{create_orders, provide_table};
use super::resolve::Arbiter;
use super::site_sink::SiteSink;
use crate::error::Result;
use crate::replication::catalog::Mode;
use crate::replication::ledger::Slot;
use crate::replication::records::{Applied, Fault};
use crate::replication::sink::Planner;
use crate::replication::stream::{Hello, Question, Structure, malformed};
use crate::replication::{Reply, Request, Site};
use crate::storage::Spool;

/// A commit holds its pages in memory, and a log row takes some 3 KB of them however small its change is.
const LOGGED_ROW_LIMIT: usize = 2000;

/// Whose record is where in the ledger.
pub struct Seat {
    pub slot: Slot,
    pub subscription: u64,
    pub source: u64,
}

pub struct Planned {
    planner: Planner,
    seat: Seat,
    /// The plan of the table that is being mended, with the indexes that it gets at the end.
    mended: Option<(u16, Structure)>,
}

impl Planned {
    pub fn greet(site: &mut Site, arbiter: &mut dyn Arbiter, hello: Hello, slot: Slot) -> Result<Self> {
        let seat = Seat { slot, subscription: hello.subscription, source: hello.site };
        let (os, spool) = (site.os().clone(), Spool::new(site.store()));
        let mut planner = Planner::greet(os, &mut SiteSink::new(site, arbiter, &seat, Vec::new()), hello, spool)?;
        if planner.mode().writes_log() {
            planner.row_limit = LOGGED_ROW_LIMIT;
        }
        Ok(Self { planner, seat, mended: None })
    }

    pub fn applied(&self) -> Applied {
        self.planner.record.applied
    }

    /// An error is the reply that ends the stream.
    pub fn handle(
        &mut self,
        site: &mut Site,
        arbiter: &mut dyn Arbiter,
        request: Request,
    ) -> Result<Option<Reply>, Box<Reply>> {
        if let (Request::Question(question), Mode::Coalesce) = (&request, self.planner.mode()) {
            let applied = self.applied();
            self.copy_structure(site, question).map_err(|error| Reply::Stopped {
                applied,
                fault: Fault::of(&error),
                culprit: None,
            })?;
        }
        let ends_batch = matches!(request, Request::Items(_, Some(_)));
        let filled = self.planner.plans().filter(|_| self.planner.has_turn()).map(|plan| plan.table.clone()).collect();
        let sink = &mut SiteSink::new(site, arbiter, &self.seat, filled);
        let reply = self.planner.handle(sink, request)?;
        if ends_batch { self.planner.store(sink).map(Some) } else { Ok(reply) }
    }

    /// A snapshot gives the tables of `COALESCE` the source's format and indexes, as it does those of `MIRROR`.
    fn copy_structure(&mut self, site: &mut Site, question: &Question) -> Result<()> {
        let plan = |number: u16| self.planner.plans().nth(number.into()).ok_or_else(|| malformed("plan number"));
        match question {
            Question::Provide { plan: number, structure } => provide_table(site, plan(*number)?, structure.clone())?,
            Question::Begin { plan, structure, .. } => self.mended = structure.clone().map(|own| (*plan, own)),
            Question::End if let Some((number, structure)) = self.mended.take() => {
                create_orders(site, plan(number)?, &structure)?
            }
            _ => {}
        }
        Ok(())
    }
}
