//! Tables, and the publications and articles that are made of them.

use ace::dictionary::{Rights, Securable, TableEntry, kind, missing};
use ace::replication::catalog::{Article, NewArticle, Publication, unfit_for_identity};
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::call::Call;
use super::reply::{Answer, Failure};
use crate::publish::structure_of;

pub fn tables(call: &mut Call) -> Answer {
    let mut names: Vec<_> = call.site.dictionary()?.tables().into_iter().map(|table| table.name).collect();
    names.retain(|name| call.authority.may_see(Securable::table(name)));
    names.sort_by_key(|name| name.to_lowercase());
    Ok(json!({ "tables": names.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>() }))
}

/// Only one who may read it all can publish a table.
fn publishable(call: &mut Call, name: &str) -> Answer<TableEntry> {
    call.authority.require_whole_rows(name)?;
    call.site.dictionary()?.require_table(name).map_err(Failure::missing)
}

pub fn table(call: &mut Call) -> Answer {
    let table = publishable(call, &call.input.names[0].clone())?;
    let structure = structure_of(&mut call.site, &table)?;
    let columns = structure.layout.fields.iter().map(|field| {
        json!({ "name": field.name, "type": field.kind.name(), "may_identify": unfit_for_identity(field.kind).is_none() })
    });
    let (identity, origin) = structure.key().unzip();
    Ok(
        json!({ "name": table.name, "columns": columns.collect::<Vec<_>>(), "identity": identity, "identity_from": origin }),
    )
}

fn securable(publication: &str) -> Securable<'_> {
    Securable::Object(kind::PUBLICATION, publication)
}

pub fn list(call: &mut Call) -> Answer {
    let article_json = |Article { name, source_table, target_table, identity, filter, enabled, .. }: &Article| {
        json!({
            "name": name,
            "table": source_table,
            "target_table": target_table,
            "identity": identity,
            "filter": filter,
            "enabled": enabled,
        })
    };
    let publication_json = |Publication { name, comment, enabled, .. }: &Publication| {
        let articles = call.catalog.articles_of(name).filter(|_| call.authority.may_inspect(securable(name)));
        json!({
            "name": name,
            "comment": comment,
            "enabled": enabled,
            "may_alter": call.authority.permits(securable(name), Rights::ALTER),
            "may_drop": call.authority.permits(securable(name), Rights::DROP),
            "articles": articles.map(article_json).collect::<Vec<_>>(),
        })
    };
    let shown = call.catalog.publications.iter().filter(|own| call.authority.may_see(securable(&own.name)));
    Ok(json!({ "publications": shown.map(publication_json).collect::<Vec<_>>() }))
}

pub fn create(call: &mut Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct New {
        name: String,
        #[serde(default)]
        comment: String,
    }
    let New { name, comment } = call.input.parse()?;
    call.editor().create_publication(&name, &comment, 0)?;
    Ok(json!({ "name": name }))
}

/// The one that the path names, if the user has `rights` on it.
fn named(call: &Call, rights: Rights) -> Answer<String> {
    let name = &call.input.names[0];
    call.authority.require(securable(name), rights)?;
    call.catalog
        .publication(name)
        .map(|own| own.name.clone())
        .ok_or_else(|| Failure::missing(missing(kind::PUBLICATION, name)))
}

pub fn remove(call: &mut Call) -> Answer {
    let name = named(call, Rights::DROP)?;
    call.input.take_confirmation("drops the publication with its articles")?;
    call.input.require_no_more()?;
    call.editor().drop_publication(&name)?;
    Ok(json!({}))
}

pub fn create_article(call: &mut Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct New {
        table: String,
        identity: Option<Vec<String>>,
        name: Option<String>,
        #[serde(default)]
        target_table: String,
        #[serde(default)]
        filter: String,
    }
    let (publication, new): (_, New) = (&named(call, Rights::ALTER)?, call.input.parse()?);
    let table = publishable(call, &new.table)?;
    let identity = match new.identity {
        Some(columns) => columns,
        None => structure_of(&mut call.site, &table)?.key().unwrap_or_default().0,
    };
    if identity.is_empty() {
        let text = format!("name the columns that tell the rows of table \"{}\" apart", table.name);
        return Err(Failure::new(StatusCode::CONFLICT, text));
    }
    let name = new.name.as_deref().unwrap_or(&table.name);
    call.editor().create_article(NewArticle {
        publication,
        name,
        source_table: &table.name,
        target_table: &new.target_table,
        identity: &identity.join(";"),
        filter: &new.filter,
        ..NewArticle::default()
    })?;
    Ok(json!({ "name": name }))
}

pub fn remove_article(call: &mut Call) -> Answer {
    let publication = named(call, Rights::ALTER)?;
    let name = call.catalog.require_article(&publication, &call.input.names[1]).map_err(Failure::missing)?.name.clone();
    call.input.take_confirmation("gives up the article's undelivered changes")?;
    call.input.require_no_more()?;
    call.editor().drop_article(&publication, &name)?;
    Ok(call.changed())
}
