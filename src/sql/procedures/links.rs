//! The procedures for links to other dictionaries.

use super::Body::{Query, Setter};
use super::{Context, Procedure};
use crate::dictionary::{Link, Securable, kind};
use crate::error::Result;
use crate::format::Layout;
use crate::os::paths::{folder_of, resolve};
use crate::sql::arguments::Arguments;
use crate::sql::script::Execution;
use crate::sql::{LinkChange, ResultSet};
use crate::value::Value;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_CreateLink", &[7], Setter(put_link)),
    ("sp_ModifyLink", &[6], Setter(put_link)),
    ("sp_DropLink", &[2], Setter(drop_link)),
    ("sp_GetLinks", &[0], Query(list_links)),
];

/// `sp_ModifyLink` lacks the third argument, since it is for global links alone.
fn put_link(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let (replaces, last) = (arguments.count() == 6, arguments.count() - 1);
    let option = |index, option| arguments.optional_flag(index).map(|is_set| if is_set { option } else { 0 });
    let scope = if replaces { Link::GLOBAL } else { option(2, Link::GLOBAL)? };
    execution.host.administration()?.change_link(LinkChange::Put {
        name: arguments.name(0)?.into(),
        path: arguments.name(1)?.into(),
        options: scope | option(last - 3, Link::STATIC_PATH)? | option(last - 2, Link::ACTIVE_USER)?,
        user: arguments.name(last - 1)?.into(),
        password: arguments.text(last)?.into(),
        replaces,
    })
}

fn drop_link(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let change = LinkChange::Drop { name: arguments.name(0)?.into(), is_global: arguments.optional_flag(1)? };
    execution.host.administration()?.change_link(change)
}

fn list_links(context: &mut Context, _: Arguments) -> Result<Option<ResultSet>> {
    let (site, layout) = (&mut context.editor.site, "LinkAlias,CIChar,200;Path,Memo");
    let dictionary = site.dictionary()?;
    let authority = dictionary.authority(&context.editor.user);
    let links =
        dictionary.links().into_iter().filter(|it| authority.may_inspect(Securable::Object(kind::LINK, &it.name)));
    let rows = links.map(|link| {
        let path = resolve(&**site.os(), folder_of(site.path()), &link.path);
        vec![Value::Text(link.name), Value::Text(path.to_string_lossy().into_owned())]
    });
    Ok(Some(ResultSet { layout: Layout::parse(layout, context.code_page)?.into(), rows: rows.collect() }))
}
