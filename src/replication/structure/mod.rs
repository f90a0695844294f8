//! Zap and restructure in a dictionary.

use super::Site;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::error::Result;
use crate::fail;
use crate::storage::{CursorId, Rework};

impl Site {
    pub fn rework(&mut self, cursor: CursorId, work: &Rework) -> Result<()> {
        let (path, keeper) = (self.database.path(cursor)?.to_owned(), &mut self.keeper);
        self.database.rework(cursor, work, |draft| {
            let view = keeper.files.view(draft)?;
            let has_article = view.table_at(&path).is_some_and(|table| {
                view.catalog.articles.iter().any(|article| article.source_table == table.entry.name)
            });
            if has_article && matches!(work, Rework::Zap | Rework::Restructure { .. }) {
                fail!(AE_NOT_IMPLEMENTED, "{} is published, and the change cannot be queued", path.display());
            }
            Ok(())
        })
    }
}
