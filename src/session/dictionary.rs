//! What a connection can do with its dictionary, beyond what the procedures share with it.

use super::{Session, Tables};
use crate::codes::{AE_ILLEGAL_USER_OPERATION, AE_INDEX_ALREADY_OPEN};
use crate::dictionary::{Dictionary, kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, relative, resolve};
use crate::replication::catalog::Editor;
use crate::storage::OpenOptions;

/// What a search of the dictionary lists. A name that a variant holds is the parent's.
#[derive(Clone, Copy, Debug)]
pub enum Listing<'a> {
    /// All objects of these kinds.
    Kinds(&'a [&'a str]),
    Fields(&'a str),
    Indexes(&'a str),
    IndexFiles(&'a str),
    Articles(&'a str),
    /// Of one group, or all when its name is empty.
    Users(&'a str),
    /// Of one table, or all when its name is empty. A qualified name is `table::trigger`.
    Triggers {
        table: &'a str,
        qualified: bool,
    },
}

impl Session {
    /// 5125 on a connection without a dictionary.
    pub fn editor(&mut self) -> Result<Editor<'_>> {
        let user = self.user().to_owned();
        Ok(Editor { site: self.site()?, user })
    }

    /// Any user may, who knows the old password.
    pub fn change_own_password(&mut self, old: &str, new: &str) -> Result<()> {
        let editor = self.editor()?;
        if editor.user.is_empty() {
            fail!(AE_ILLEGAL_USER_OPERATION, "an anonymous connection has no password to change");
        }
        let os = editor.os();
        editor.site.change(|dictionary| {
            dictionary.log_in(Some(&editor.user), Some(old))?;
            dictionary.set_password(&*os, &editor.user, new)
        })
    }

    /// Makes an index file open with its table. A relative `file` starts at the table's folder.
    pub fn add_index_file(&mut self, table: &str, file: &str, comment: &str) -> Result<()> {
        let mut editor = self.editor()?;
        editor.authorize()?;
        let entry = editor.site.dictionary()?.require_table(table)?;
        let (os, folder) = (editor.os(), folder_of(editor.site.path()).to_owned());
        let opened =
            self.open_table(table, entry.options(OpenOptions { exclusive: true, ..OpenOptions::default() }))?;
        let path = resolve(&*os, folder_of(&opened.path), file);
        let mut add = || {
            if self.orders(opened.cursor)?.iter().any(|order| order.path == path) {
                fail!(AE_INDEX_ALREADY_OPEN, "{file} already opens with table \"{table}\"");
            }
            self.open_index_file(opened.cursor, &path.to_string_lossy())?;
            self.locate(opened.cursor)
                .and_then(|at| at.database.require_matching(at.id, std::slice::from_ref(&path)))?;
            let stored = relative(&folder, &path, "/");
            self.editor()?.change(|dictionary| dictionary.set_index_file_comment(table, &stored, comment))
        };
        let added = add();
        added.and(self.close_table(opened.cursor))
    }

    pub fn list(&mut self, listing: Listing) -> Result<Vec<String>> {
        let site = self.site()?;
        let dictionary = site.dictionary()?;
        let mut describe = |table| dictionary.require_table(table).and_then(|_| site.describe_table(table));
        Ok(match listing {
            Listing::Kinds(kinds) => {
                let objects = kinds.iter().flat_map(|kind| dictionary.objects_of(kind));
                objects.map(|object| object.name.clone()).collect()
            }
            Listing::Fields(table) => describe(table)?.0.fields.iter().map(|field| field.name.clone()).collect(),
            Listing::Indexes(table) => describe(table)?.1.into_iter().map(|order| order.definition.tag).collect(),
            Listing::IndexFiles(table) => {
                let mut files: Vec<_> = describe(table)?.1.into_iter().map(|order| order.path).collect();
                files.dedup();
                files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect()
            }
            Listing::Articles(publication) => children(&dictionary, kind::ARTICLE, kind::PUBLICATION, publication)?,
            Listing::Users("") => dictionary.users(),
            Listing::Users(group) => children(&dictionary, kind::MEMBER, kind::GROUP, group)?,
            Listing::Triggers { table, qualified } => {
                let triggers = dictionary.objects_of(kind::TRIGGER);
                let own = triggers.filter(|trigger| table.is_empty() || same_name(&trigger.text("table"), table));
                own.map(|trigger| if qualified { trigger.name.clone() } else { trigger.text("name") }).collect()
            }
        })
    }
}

/// The objects whose key names `parent`.
fn children(dictionary: &Dictionary, kind: &str, parent_kind: &str, parent: &str) -> Result<Vec<String>> {
    dictionary.require(parent_kind, parent)?;
    let own = dictionary.objects_of(kind).filter(|object| same_name(&object.key, parent));
    Ok(own.map(|object| object.name.clone()).collect())
}
