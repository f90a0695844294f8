//! Which key the queue is written with. The ledger's head decides, so that all writers agree.

use serde_json::json;

use super::Site;
use super::keeper::Keeper;
use crate::error::Result;
use crate::replication::ledger::Head;
use crate::replication::queue::{Key, KeyId};
use crate::replication::records::{Progress, State};
use crate::storage::store::Draft;
use crate::storage::{Durability, QueueKeys};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewKey {
    /// The first of those that the settings give.
    First,
    None,
}

impl Keeper {
    /// Turns encryption on for a queue that has never had a choice made. It comes before anything is drafted.
    pub(super) fn adopt_key(&mut self, draft: &mut Draft) -> Result<Head> {
        let mut head = self.files.provide_ledger(draft, &self.segments, 0)?;
        if head.key == KeyId::NONE && draft.settings().queue_keys != QueueKeys::None {
            head.key = Key::first(&**draft.os(), &draft.settings().queue_keys)?.id;
            head.write(&mut self.files.ledger(draft)?)?;
            draft.commit_and_continue()?;
            draft.log().record("repl_queue_key_changed", json!({ "key": head.key.to_string() }));
        }
        Ok(head)
    }
}

impl Site {
    /// The key for a file that is about to be written beside the queue.
    pub(in crate::replication) fn key_for_writing(&mut self) -> Result<Option<Key>> {
        let head = self.keeper.adopt_key(&mut self.database.store.draft()?)?;
        self.segments().key(head.key)
    }

    /// Later entries get the new key, and earlier ones keep theirs. Unless the present key is lost, the caller
    /// must have it. If it is lost, the subscriptions that have a backlog stop.
    pub fn rekey(&mut self, wanted: NewKey, is_lost: bool) -> Result<KeyId> {
        let mut draft = self.database.store.draft()?;
        let mut head = self.keeper.files.provide_ledger(&mut draft, &self.keeper.segments, 0)?;
        let present = self.keeper.segments.key(head.key);
        head.key = match wanted {
            NewKey::First => Key::first(&**draft.os(), &draft.settings().queue_keys)?.id,
            NewKey::None => KeyId::OFF,
        };
        let am = &mut self.keeper.files.ledger(&mut draft)?;
        if let Err(error) = present {
            if !is_lost {
                return Err(error);
            }
            for (slot, id, mut progress) in head.all::<Progress>(am)? {
                if progress.confirmed != head.latest && progress.state != State::NeedsResync {
                    progress.stop_for_resync("the key to its backlog was given up as lost");
                    slot.write(am, id, &progress)?;
                }
            }
            head.revision += 1;
        }
        head.write(am)?;
        draft.commit(Durability::Full)?;
        self.store().signal();
        self.log().record("repl_queue_key_changed", json!({ "key": head.key.to_string() }));
        // The next writer would do this too. Now, the old key's last file can be pruned without one.
        self.seal_queue().map(|head| head.key)
    }

    /// The key in force, and then the others that segments and skipped transactions are written with.
    pub(in crate::replication) fn keys_in_use(&self, head: &Head) -> Result<Vec<String>> {
        let mut keys = vec![head.key.in_file()];
        for key in self.segments().key_ids(head)?.into_iter().chain(self.skipped_key_ids()?) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        Ok(keys.iter().map(KeyId::to_string).collect())
    }
}
