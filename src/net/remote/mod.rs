//! A session on a server: its operations as messages, and the client's end of them.

mod any;
mod arguments;
mod codec;
mod operations;
mod packed_rows;
mod read_ahead;
mod session;
mod shortcuts;
mod types;

pub use any::AnySession;
pub(super) use codec::Spelling;
pub(super) use operations::answer;
pub use session::RemoteSession;
pub(super) use session::STARTS_CANCELLED;
