//! Creating, changing and dropping articles.

use std::sync::Arc;

use serde_json::json;

use super::editor::check_options;
use super::{Article, Editor, Events, Rules, Stored};
use crate::codes::{
    AE_CONCURRENT_PROBLEM, AE_INVALID_FIELDNAME, AE_INVALID_OBJECT_NAME, AE_INVALID_REPLICATION_IDENT,
    AE_SUBSCRIPTION_QUEUE_NOT_EMPTY,
};
use crate::dictionary::{
    Dictionary, Given, Property, PropertyValue, Rights, Securable, TableEntry, check_name, check_text, kind, same_name,
};
use crate::error::{Error, Result};
use crate::expr::{Filter, KeyMaker};
use crate::fail;
use crate::format::Layout;
use crate::os::random_id;
use crate::storage::OrderInfo;
use crate::value::FieldType;

const IDENTIFY_BY_PRIMARY: u32 = 1;
const IDENTIFY_BY_ALL: u32 = 2;

#[derive(Clone, Copy, Default)]
pub struct NewArticle<'a> {
    pub publication: &'a str,
    pub name: &'a str,
    pub source_table: &'a str,
    /// Empty for the source's name.
    pub target_table: &'a str,
    /// Column names, split by `;` or `,`.
    pub identity: &'a str,
    pub filter: &'a str,
    pub options: u32,
    pub rules: Rules,
}

impl<'a> NewArticle<'a> {
    /// The vendor's articles bear the name of their table.
    pub fn vendor(publication: &'a str, table: &'a str, identity: &'a str, filter: &'a str, options: u32) -> Self {
        let (name, source_table, rules) = (table, table, Rules::Vendor);
        Self { publication, name, source_table, target_table: "", identity, filter, options, rules }
    }
}

impl Article {
    pub fn sends_column(&self, name: &str) -> bool {
        let has_it = |list: &[String]| list.iter().any(|own| same_name(own, name));
        (self.include_columns.is_empty() || has_it(&self.include_columns))
            && !has_it(&self.exclude_columns)
            && (self.events.is_all() || has_it(&self.identity))
    }

    /// The identity columns that travel.
    pub fn sent_identity(&self) -> Vec<String> {
        self.identity.iter().filter(|name| self.sends_column(name)).cloned().collect()
    }

    /// The vendor drops a column that is left out from the identity. Our own rules refuse, since fewer columns may
    /// match more rows.
    fn check_identity_is_sent(&self) -> Result<()> {
        let left_out = self.identity.iter().find(|name| !self.sends_column(name));
        if let Some(name) = left_out.filter(|_| self.rules == Rules::Deuce || self.sent_identity().is_empty()) {
            fail!(AE_INVALID_REPLICATION_IDENT, "column \"{name}\" identifies the rows, so it cannot be left out");
        }
        Ok(())
    }

    pub fn get(&self, property: Property) -> Result<PropertyValue> {
        Ok(match property {
            Property::Comment => PropertyValue::Text(self.comment.clone()),
            Property::Enabled => PropertyValue::Flag(self.enabled),
            Property::Filter => PropertyValue::Text(self.filter.clone()),
            Property::Identity => PropertyValue::Text(self.identity.join(";")),
            Property::IncludeColumns => PropertyValue::Text(self.include_columns.join(";")),
            Property::ExcludeColumns => PropertyValue::Text(self.exclude_columns.join(";")),
            Property::InsertMerge => PropertyValue::Flag(self.insert_merge),
            Property::UpdateMerge => PropertyValue::Flag(self.update_merge),
            _ => return Err(property.refused(kind::ARTICLE, "read")),
        })
    }
}

impl Editor<'_> {
    pub fn create_article(&mut self, new: NewArticle) -> Result<()> {
        let needed = (Securable::Object(kind::PUBLICATION, new.publication), Rights::ALTER);
        self.require(needed.0, needed.1)?;
        check_name(kind::ARTICLE, new.name)?;
        check_options(kind::ARTICLE, new.options, IDENTIFY_BY_PRIMARY | IDENTIFY_BY_ALL)?;
        self.site.catalog()?.require_publication(new.publication)?;
        let table = self.source_table(new.source_table)?;
        self.site
            .restriction(&self.user)?
            .map_or(Ok(()), |authority| authority.require_whole_rows(new.source_table))?;
        let mut article = Article {
            id: random_id(&*self.os())?,
            name: new.name.to_owned(),
            source_table: table.entry.name.clone(),
            target_table: target_table(&table.entry.name, new.target_table)?,
            identity: table.identity(new.identity, new.options)?,
            filter: table.filter(new.filter)?,
            enabled: true,
            rules: new.rules,
            ..Article::default()
        };
        self.change_catalog(needed, |dictionary, catalog| {
            table.check_current(dictionary)?;
            article.publication.clone_from(&catalog.require_publication(new.publication)?.name);
            if catalog.require_article(new.publication, new.name).is_ok() {
                let NewArticle { publication, name, .. } = new;
                fail!(AE_INVALID_OBJECT_NAME, "publication \"{publication}\" already has an article named \"{name}\"");
            }
            article.store(dictionary);
            Ok(())
        })
    }

    pub fn drop_article(&mut self, publication: &str, name: &str) -> Result<()> {
        let needed = (Securable::Object(kind::PUBLICATION, publication), Rights::ALTER);
        self.require(needed.0, needed.1)?;
        let article = self.site.catalog()?.require_article(publication, name)?.clone();
        let backlog = self.site.article_backlog(article.id)?;
        if backlog > 0 && article.rules == Rules::Vendor {
            fail!(
                AE_SUBSCRIPTION_QUEUE_NOT_EMPTY,
                "article \"{name}\" has {backlog} changes that are not yet delivered; wait for them, \
                 or set its RULES to DEUCE to drop it all the same"
            );
        }
        self.change_catalog(needed, |dictionary, catalog| {
            let article = catalog.require_article(publication, name)?;
            dictionary.remove(|object| article.is_stored_in(object));
            Ok(())
        })?;
        if backlog > 0 {
            let details = json!({"publication": article.publication, "article": article.name, "pending": backlog});
            self.site.log().record("repl_article_dropped", details);
        }
        Ok(())
    }

    pub fn set_article(&mut self, publication: &str, name: &str, property: Property, value: &dyn Given) -> Result<()> {
        let needed = (Securable::Object(kind::PUBLICATION, publication), Rights::ALTER);
        self.require(needed.0, needed.1)?;
        if !matches!(property, Property::Comment | Property::Enabled) {
            self.require_published_rows(publication)?;
        }
        // Only these need the table's file, so an article whose file is lost can still be disabled.
        let table = match property {
            Property::Filter | Property::Identity | Property::IncludeColumns | Property::ExcludeColumns => {
                let catalog = self.site.catalog()?;
                Some(self.source_table(&catalog.require_article(publication, name)?.source_table)?)
            }
            _ => None,
        };
        self.change_catalog(needed, |dictionary, catalog| {
            let mut article = catalog.require_article(publication, name)?.clone();
            table.iter().try_for_each(|table| table.check_current(dictionary))?;
            match (property, &table) {
                (Property::Filter, Some(table)) => article.filter = table.filter(&value.text()?)?,
                (Property::Identity, Some(table)) => article.identity = table.identity(&value.text()?, 0)?,
                (Property::Comment, _) => article.comment = value.text()?,
                (Property::Enabled, _) => article.enabled = value.flag()?,
                (Property::Rules, _) => article.rules = Rules::from_given(value)?,
                (Property::Target, _) => article.target_table = target_table(&article.source_table, &value.text()?)?,
                (Property::IncludeColumns, Some(table)) => {
                    (article.include_columns, article.exclude_columns) =
                        (table.column_names(&value.text()?)?, Vec::new());
                }
                (Property::ExcludeColumns, Some(table)) => {
                    (article.include_columns, article.exclude_columns) =
                        (Vec::new(), table.column_names(&value.text()?)?);
                }
                (Property::InsertMerge, _) => article.insert_merge = value.flag()?,
                (Property::UpdateMerge, _) => article.update_merge = value.flag()?,
                (Property::Events, _) => article.events = Events::parse(&value.text()?)?,
                _ => return Err(property.refused(kind::ARTICLE, "set")),
            }
            article.check_identity_is_sent()?;
            article.store(dictionary);
            Ok(())
        })
    }

    fn source_table(&mut self, name: &str) -> Result<SourceTable> {
        let dictionary = self.site.dictionary()?;
        if dictionary.find(kind::VIEW, name).is_some() {
            fail!(AE_INVALID_OBJECT_NAME, "\"{name}\" is a view; only a table can be published");
        }
        let entry = dictionary.require_table(name)?;
        let (layout, orders) = self.site.describe_table(name)?;
        Ok(SourceTable { entry, layout, orders })
    }
}

fn target_table(source: &str, given: &str) -> Result<String> {
    let name = Some(given.trim()).filter(|name| !name.is_empty()).unwrap_or(source);
    check_name(kind::TABLE, name)?;
    Ok(name.to_owned())
}

/// What an article is checked against.
struct SourceTable {
    entry: TableEntry,
    layout: Arc<Layout>,
    orders: Vec<OrderInfo>,
}

impl SourceTable {
    /// The table is read before the commit lock is taken, so another connection may have replaced it.
    fn check_current(&self, dictionary: &Dictionary) -> Result<()> {
        if dictionary.require_table(&self.entry.name)?.object_id != self.entry.object_id {
            fail!(AE_CONCURRENT_PROBLEM, "table \"{}\" was replaced meanwhile; try again", self.entry.name);
        }
        Ok(())
    }

    fn filter(&self, text: &str) -> Result<String> {
        let text = text.trim();
        check_text("filter", text)?;
        if !text.is_empty() {
            Filter::compile(text, &self.layout)
                .map_err(|error| error.within(format_args!("the filter for table \"{}\"", self.entry.name)))?;
        }
        Ok(text.to_owned())
    }

    fn columns(&self, list: &str) -> Result<Vec<usize>> {
        let unknown = |name| Error::new(AE_INVALID_FIELDNAME, format!("it has no column \"{name}\""));
        let names = list.split([';', ',']).map(str::trim).filter(|name| !name.is_empty());
        names.map(|name| self.layout.find(name).ok_or_else(|| unknown(name))).collect()
    }

    fn column_names(&self, list: &str) -> Result<Vec<String>> {
        let columns =
            self.columns(list).map_err(|error| error.within(format_args!("table \"{}\"", self.entry.name)))?;
        Ok(columns.into_iter().map(|column| self.layout.fields[column].name.clone()).collect())
    }

    /// The columns as the table spells them, each once.
    fn identity(&self, list: &str, options: u32) -> Result<Vec<String>> {
        let fields = &self.layout.fields;
        let mut chosen = Vec::new();
        if options & IDENTIFY_BY_ALL != 0 {
            chosen.extend((0..fields.len()).filter(|field| unfit_for_identity(fields[*field].kind).is_none()));
        } else {
            if options & IDENTIFY_BY_PRIMARY != 0 {
                chosen = self.primary_key()?;
            }
            chosen.extend(self.columns(list).map_err(|error| self.bad_identity(error.message))?);
        }
        let mut names = Vec::new();
        for field in chosen.into_iter().map(|field| &fields[field]) {
            if let Some(reason) = unfit_for_identity(field.kind) {
                return Err(self.bad_identity(format!("column \"{}\" {reason}", field.name)));
            }
            if !names.contains(&field.name) {
                names.push(field.name.clone());
            }
        }
        if names.is_empty() {
            return Err(self.bad_identity("the list of identity columns is empty".to_owned()));
        }
        Ok(names)
    }

    fn primary_key(&self) -> Result<Vec<usize>> {
        let tag = self.entry.primary_key.as_deref().unwrap_or_default();
        let Some(order) = self.orders.iter().find(|order| same_name(&order.definition.tag, tag)) else {
            return Err(self.bad_identity("it has no primary key".to_owned()));
        };
        let fields = KeyMaker::compile(&order.definition.expression, &self.layout)?.plain_fields();
        fields.ok_or_else(|| self.bad_identity(format!("its primary key {tag} is computed; name the columns instead")))
    }

    fn bad_identity(&self, cause: String) -> Error {
        Error::new(AE_INVALID_REPLICATION_IDENT, cause)
            .within(format_args!("the rows of table \"{}\" cannot be identified", self.entry.name))
    }
}

pub fn unfit_for_identity(kind: FieldType) -> Option<&'static str> {
    match kind {
        FieldType::RowVersion | FieldType::ModTime => Some("has another value at each site"),
        _ => kind.is_memo().then_some("is a memo"),
    }
}
