//! Listing the objects of a dictionary. A user is shown those on which the user has any right.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::dictionary::{Object, Rights, Securable, kind, same_name};
use crate::error::Result;
use crate::session::Session;
use crate::sql::objects::guardian;

/// What a search of the dictionary lists. A name that a variant holds is the parent's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Listing {
    /// All objects of these kinds.
    Kinds(Vec<String>),
    Fields(String),
    Indexes(String),
    IndexFiles(String),
    Articles(String),
    /// Of one group, or all when its name is empty.
    Users(String),
    Groups,
    /// Of one package, or those in none when its name is empty.
    Functions(String),
    /// Of one table, or of all when its name is empty. A qualified name is `table::trigger`.
    Triggers {
        table: String,
        qualified: bool,
    },
    DatabaseTriggers,
}

impl Listing {
    pub fn of(kinds: &[&str]) -> Self {
        Self::Kinds(kinds.iter().map(|&kind| kind.to_owned()).collect())
    }
}

impl Session {
    pub(super) fn list_call(&mut self, listing: Listing) -> Result<Reply> {
        let editor = self.editor()?;
        let dictionary = editor.site.dictionary()?;
        let authority = dictionary.authority(&editor.user);
        let require_parent = |on: Securable| {
            dictionary.require_securable(on)?;
            if authority.may_see(on) { Ok(()) } else { Err(authority.refusal(on, Rights::ALTER)) }
        };
        let mut describe =
            |table: &str| require_parent(Securable::table(table)).and_then(|()| editor.site.describe_table(table));
        let sees_table = |object: &Object, key| authority.may_see(Securable::table(&object.text(key)));
        let is_seen = |object: &&Object| match object.kind.as_str() {
            kind::RELATION => sees_table(object, "parent") && sees_table(object, "child"),
            kind => authority.may_see(guardian(kind, &object.name)),
        };
        let name_of = |object: &Object| object.name.clone();
        Ok(Reply::Names(match &listing {
            Listing::Kinds(kinds) => {
                kinds.iter().flat_map(|kind| dictionary.objects_of(kind)).filter(is_seen).map(name_of).collect()
            }
            Listing::Fields(table) => {
                let mut names: Vec<_> = describe(table)?.0.fields.iter().map(|field| field.name.clone()).collect();
                let may_alter = authority.may_inspect(Securable::table(table));
                names.retain(|name| may_alter || authority.may_see(Securable::Column(table, name)));
                names
            }
            Listing::Indexes(table) => describe(table)?.1.into_iter().map(|order| order.definition.tag).collect(),
            Listing::IndexFiles(table) => {
                let mut files: Vec<_> = describe(table)?.1.into_iter().map(|order| order.path).collect();
                files.dedup();
                files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect()
            }
            Listing::Articles(publication) => {
                require_parent(Securable::Object(kind::PUBLICATION, publication))?;
                dictionary.objects_of(kind::ARTICLE).filter(|it| same_name(&it.key, publication)).map(name_of).collect()
            }
            Listing::Users(group) => {
                let mut users = if group.is_empty() { dictionary.users() } else { dictionary.members_of(group)? };
                users.retain(|user| {
                    same_name(user, &editor.user) || authority.may_see(Securable::Object(kind::USER, user))
                });
                users
            }
            Listing::Groups => {
                let (mut groups, own) = (dictionary.groups(), dictionary.groups_of(&editor.user));
                groups.retain(|group| own.contains(group) || authority.may_see(Securable::Object(kind::GROUP, group)));
                groups
            }
            Listing::Functions(package) => {
                if !package.is_empty() {
                    require_parent(Securable::Object(kind::PACKAGE, package))?;
                }
                let functions = dictionary.objects_of(kind::FUNCTION).filter(is_seen);
                let names = functions.map(|function| function.name.split_once('.').unwrap_or(("", &function.name)));
                names.filter(|(own, _)| same_name(own, package)).map(|(_, name)| name.to_owned()).collect()
            }
            Listing::Triggers { table, qualified } => {
                let is_wanted = |own: &str| {
                    let is_asked = if table.is_empty() { !own.is_empty() } else { same_name(own, table) };
                    is_asked && authority.may_inspect(Securable::table(own))
                };
                let own = dictionary.objects_of(kind::TRIGGER).filter(|trigger| is_wanted(&trigger.text("table")));
                own.map(|trigger| if *qualified { trigger.name.clone() } else { trigger.text("name") }).collect()
            }
            Listing::DatabaseTriggers => {
                let own = dictionary.objects_of(kind::TRIGGER).filter(|trigger| trigger.text("table").is_empty());
                own.filter(|_| authority.may_inspect(Securable::Database)).map(|trigger| trigger.text("name")).collect()
            }
        }))
    }
}
