//! The publications, articles and subscriptions of an import.

use super::inventory;
use super::plan::{Planner, contradiction};
use super::tables::{file_name_of, is_absolute};
use crate::codes::AE_SUBSCRIPTION_QUEUE_NOT_EMPTY;
use crate::dictionary::{check_name, check_text, kind, same_name};
use crate::error::Result;
use crate::expr::Filter;
use crate::fail;
use crate::os::paths::{has_extension, with_suffix};
use crate::os::random_id;
use crate::replication::catalog::{Article, Catalog, Publication, Rules, Stored, Subscription, unfit_for_identity};
use crate::storage::{Move, OpenOptions, Row};

const INTERNET_TARGET: u32 = 2;
const KNOWN_OPTIONS: u32 = 0x0F;

impl Planner<'_> {
    pub fn add_replication(&mut self) -> Result<()> {
        let inventory = self.inventory;
        for given in &inventory.publications {
            self.require_new(kind::PUBLICATION, &given.name)?;
            check_text("comment", &given.comment)?;
            let publication = Publication {
                id: random_id(&*self.place.os)?,
                name: given.name.clone(),
                comment: given.comment.clone(),
                enabled: true,
                options: 0,
                user_defined: given.user_defined_prop.clone(),
            };
            publication.store(&mut self.plan.dictionary);
        }
        for given in &inventory.articles {
            let place = format!("article \"{}\" of publication \"{}\"", given.name, given.parent);
            self.add_article(given).map_err(|error| error.within(place))?;
        }
        for given in &inventory.subscriptions {
            self.add_subscription(given)
                .map_err(|error| error.within(format_args!("subscription \"{}\"", given.name)))?;
        }
        Catalog::read(&self.plan.dictionary).map(drop)
    }

    fn require_new(&self, kind: &str, name: &str) -> Result<()> {
        match self.plan.dictionary.find(kind, name) {
            Some(_) => Err(contradiction(format!("there is more than one {} \"{name}\"", kind.to_lowercase()))),
            None => check_name(kind, name),
        }
    }

    fn add_article(&mut self, given: &inventory::Article) -> Result<()> {
        let (dictionary, layout) = (&self.plan.dictionary, &self.structure(&given.name)?.layout);
        let fields = |list: &str| -> Result<Vec<_>> {
            let names = list.split([';', ',']).map(str::trim).filter(|name| !name.is_empty());
            let unknown = |name| contradiction(format!("the table has no column \"{name}\""));
            names.map(|name| Ok(&layout.fields[layout.find(name).ok_or_else(|| unknown(name))?])).collect()
        };
        let names = |list| Ok(fields(list)?.into_iter().map(|field| field.name.clone()).collect()) as Result<Vec<_>>;
        for field in fields(&given.ident_columns)? {
            if let Some(reason) = unfit_for_identity(field.kind) {
                return Err(contradiction(format!("column \"{}\" identifies the rows, but {reason}", field.name)));
            }
        }
        let (table, filter) = (dictionary.require_table(&given.name)?.name, given.filter.trim());
        if !filter.is_empty() {
            Filter::compile(filter, layout).map_err(|error| error.within("its filter"))?;
        }
        let article = Article {
            id: random_id(&*self.place.os)?,
            name: table.clone(),
            publication: dictionary.require(kind::PUBLICATION, &given.parent)?.name.clone(),
            source_table: table.clone(),
            target_table: table,
            identity: names(&given.ident_columns)?,
            filter: filter.to_owned(),
            include_columns: names(&given.include_columns)?,
            exclude_columns: names(&given.exclude_columns)?,
            insert_merge: given.insert_merge,
            update_merge: given.update_merge,
            enabled: true,
            rules: Rules::Vendor,
            ..Article::default()
        };
        if article.sent_identity().is_empty() {
            return Err(contradiction("none of the columns that it sends identifies a row".to_owned()));
        }
        if dictionary.objects().iter().any(|object| article.is_stored_in(object)) {
            return Err(contradiction("it is there twice".to_owned()));
        }
        article.store(&mut self.plan.dictionary);
        Ok(())
    }

    fn add_subscription(&mut self, given: &inventory::Subscription) -> Result<()> {
        let name = &given.name;
        self.require_new(kind::SUBSCRIPTION, name)?;
        check_text("comment", &given.comment)?;
        let subscription = Subscription {
            id: random_id(&*self.place.os)?,
            name: name.clone(),
            publication: self.plan.dictionary.require(kind::PUBLICATION, &given.publication)?.name.clone(),
            target_uri: given.target.clone(),
            user: given.target_username.clone(),
            enabled: given.enabled,
            paused: given.paused,
            forward: Some(given.forward),
            connection_string: if given.tls { "CommType=TLS" } else { "" }.to_owned(),
            rules: Rules::Vendor,
            comment: given.comment.clone(),
            options: given.options & KNOWN_OPTIONS & !INTERNET_TARGET,
            queue_name: given.replication_queue.clone(),
            user_defined: given.user_defined_prop.clone(),
            ..Subscription::default()
        };
        let backlog = match self.count_queue(given) {
            Ok(0) => None,
            Ok(count) => Some(format!("its queue holds {count} undelivered rows")),
            Err(error) => Some(format!("its queue may hold undelivered rows ({error})")),
        };
        let report = &mut self.plan.report;
        if let Some(backlog) = backlog {
            if !self.options.force {
                fail!(AE_SUBSCRIPTION_QUEUE_NOT_EMPTY, "{backlog}; let the old server deliver them, or use --force");
            }
            report.warnings.push(format!("subscription \"{name}\" is needs_resync until `deuce snapshot`: {backlog}"));
            self.plan.behind.push(subscription.id);
        }
        if let Err(error) = subscription.address() {
            report.to_enter.push(format!("the target of subscription \"{name}\", since {error}"));
        }
        if given.options & INTERNET_TARGET != 0 {
            report.warnings.push(format!("subscription \"{name}\" had an Internet target; give it a tls:// address"));
        }
        if !given.connection_string.is_empty() {
            report.to_enter.push(format!("the connection string of subscription \"{name}\""));
        }
        if !given.target_username.is_empty() {
            report.to_enter.push(format!("the password of subscription \"{name}\" at its target"));
        }
        subscription.store(&mut self.plan.dictionary);
        Ok(())
    }

    /// The vendor deletes a row once it is delivered.
    fn count_queue(&mut self, given: &inventory::Subscription) -> Result<u64> {
        let listed = self.inventory.tables.iter().find(|table| same_name(&table.name, &given.queue_table()));
        let stored = listed.map_or(&given.replication_queue, |table| &table.table_relative_path);
        let mut path = self.place.locate(if is_absolute(stored) { file_name_of(stored) } else { stored });
        if !has_extension(&path, "adt") && self.place.os.stat(&path).is_err() {
            path = self.place.locate(&with_suffix(&path, ".adt").to_string_lossy());
        }
        let cursor = self.inspector.open(&path, OpenOptions { read_only: true, ..OpenOptions::default() })?;
        let (mut row, mut count) = (Row::default(), 0);
        self.inspector.go(cursor, None, Move::Top, &mut row)?;
        while !row.at_eof {
            count += 1;
            self.inspector.go(cursor, None, Move::Skip(1), &mut row)?;
        }
        self.inspector.close(cursor).map(|()| count)
    }
}
