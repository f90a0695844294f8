//! The replication procedures. The vendor has 13, and each is here in a short form and in the vendor's.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Body::{Command, Query, Setter, Statement};
use super::{Context, Procedure, modify};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_INVALID_OBJECT_TYPE, AE_INVALID_OPTION};
use crate::dictionary::{Authority, Given, Property, Rights, Securable, kind, missing, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::replication::Errand;
use crate::replication::catalog::{NewArticle, NewSubscription, Rules, Stored, Subscription, TargetAddress};
use crate::sql::arguments::{Arguments, PropertyNames};
use crate::sql::properties::Subject;
use crate::sql::script::Execution;
use crate::sql::{ResultSet, comparison, system};
use crate::value::Value;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_CreatePublication", &[1, 2, 3], Command(create_publication)),
    ("sp_DropPublication", &[1], Command(drop_publication)),
    ("sp_CreateArticle", &[4, 5, 6], Command(create_article)),
    ("sp_DropArticle", &[2], Command(drop_article)),
    ("sp_CreateSubscription", &[3, 4, 5, 9, 10], Command(create_subscription)),
    ("sp_DropSubscription", &[1], Command(drop_subscription)),
    ("sp_ModifyPublicationProperty", &[3], Setter(modify_publication)),
    ("sp_ModifyArticleProperty", &[4], Setter(modify_article)),
    ("sp_ModifySubscriptionProperty", &[3], Setter(modify_subscription)),
    ("sp_DeleteReplicationEntry", &[2], Command(delete_entry)),
    ("sp_GetReplicationEntryDetails", &[0, 1, 2, 4], Statement(entry_details)),
    ("sp_ProcessReplicationQueues", &[0, 1], Command(process_queues)),
    ("sp_TestReplicationConnection", &[1, 2, 3], Query(test_connection)),
    ("sp_SnapshotSubscription", &[1, 2], Query(comparison::snapshot)),
    ("sp_VerifySubscription", &[1, 2, 3], Query(comparison::verify)),
];

fn create_publication(context: &mut Context, arguments: Arguments) -> Result<()> {
    context.editor.create_publication(arguments.name(0)?, arguments.text(1)?, arguments.at(2).number()?)
}

fn drop_publication(context: &mut Context, arguments: Arguments) -> Result<()> {
    context.editor.drop_publication(arguments.name(0)?)
}

fn create_article(context: &mut Context, arguments: Arguments) -> Result<()> {
    let (publication, name, fifth) = (arguments.name(0)?, arguments.name(1)?, arguments.at(4));
    let is_vendor_form = arguments.count() == 5 && (*fifth.value == Value::Null || fifth.integer().is_some());
    let article = if is_vendor_form {
        NewArticle::vendor(publication, name, arguments.text(2)?, arguments.text(3)?, fifth.number()?)
    } else {
        let (target_table, identity) = match arguments.count() {
            4 => ("", arguments.text(3)?),
            _ => (arguments.name(3)?, arguments.text(4)?),
        };
        let (source_table, filter) = (arguments.name(2)?, arguments.text(5)?);
        NewArticle { publication, name, source_table, target_table, identity, filter, ..NewArticle::default() }
    };
    context.editor.create_article(article)
}

fn drop_article(context: &mut Context, arguments: Arguments) -> Result<()> {
    context.editor.drop_article(arguments.name(0)?, arguments.name(1)?)
}

fn create_subscription(context: &mut Context, arguments: Arguments) -> Result<()> {
    let mut new = NewSubscription {
        name: arguments.name(0)?,
        publication: arguments.name(1)?,
        target: arguments.name(2)?,
        user: arguments.name(3)?,
        password: arguments.text(4)?,
        ..NewSubscription::default()
    };
    if let count @ 9.. = arguments.count() {
        new.rules = Rules::Vendor;
        new.queue_name = arguments.name(5)?;
        new.connection_string = if count == 10 { arguments.text(6)? } else { "" };
        new.forward = Some(arguments.optional_flag(count - 3)?);
        new.comment = arguments.text(count - 2)?;
        new.options = arguments.at(count - 1).number()?;
    }
    context.editor.create_subscription(new)
}

fn drop_subscription(context: &mut Context, arguments: Arguments) -> Result<()> {
    context.editor.drop_subscription(arguments.name(0)?)
}

fn modify_publication(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("COMMENT", Property::Comment),
        ("ENABLED", Property::Enabled),
        ("OPTIONS", Property::Options),
        ("USER_DEFINED_PROP", Property::UserDefined),
    ];
    modify(
        execution,
        Subject::Publication(arguments.name(0)?.into()),
        &PropertyNames { built, unbuilt: "" },
        arguments,
        1,
    )
}

fn modify_article(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("FILTER", Property::Filter),
        ("IDENTITY", Property::Identity),
        ("ENABLED", Property::Enabled),
        ("TARGET", Property::Target),
        ("RULES", Property::Rules),
        ("COMMENT", Property::Comment),
        ("IDENT_COLUMNS", Property::Identity),
        ("INCLUDE_COLUMNS", Property::IncludeColumns),
        ("EXCLUDE_COLUMNS", Property::ExcludeColumns),
        ("INSERT_MERGE", Property::InsertMerge),
        ("UPDATE_MERGE", Property::UpdateMerge),
        ("EVENTS", Property::Events),
    ];
    let article = Subject::Article { publication: arguments.name(0)?.into(), name: arguments.name(1)?.into() };
    modify(execution, article, &PropertyNames { built, unbuilt: "" }, arguments, 2)
}

fn modify_subscription(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("TARGET", Property::Target),
        ("USER", Property::User),
        ("PASSWORD", Property::Password),
        ("ENABLED", Property::Enabled),
        ("PAUSED", Property::Paused),
        ("RULES", Property::Rules),
        ("COMMENT", Property::Comment),
        ("PUBLICATION", Property::Publication),
        ("TARGET_USERNAME", Property::User),
        ("TARGET_PASSWORD", Property::Password),
        ("FORWARD", Property::Forward),
        ("ON_CONFLICT", Property::OnConflict),
        ("ON_ZAP", Property::OnZap),
        ("MODE", Property::Mode),
        ("HISTORY_RETENTION", Property::HistoryRetention),
        ("REPLICATE_SCHEMA", Property::ReplicateSchema),
        ("REPLICATION_QUEUE", Property::Queue),
        ("OPTIONS", Property::Options),
        ("USER_DEFINED_PROP", Property::UserDefined),
        ("TCP/IP", Property::Tcp),
        ("UDP/IP", Property::Udp),
        ("IPX", Property::Ipx),
        ("TLS", Property::Tls),
        ("CONNECTION_STRING", Property::ConnectionString),
    ];
    modify(
        execution,
        Subject::Subscription(arguments.name(0)?.into()),
        &PropertyNames { built, unbuilt: "" },
        arguments,
        1,
    )
}

fn entry_kind(given: &str) -> Result<&'static str> {
    let kinds = [kind::PUBLICATION, kind::ARTICLE, kind::SUBSCRIPTION];
    let named = kinds.into_iter().find(|kind| same_name(kind, given));
    named.ok_or_else(|| Error::new(AE_INVALID_OBJECT_TYPE, "the kind is PUBLICATION, ARTICLE or SUBSCRIPTION"))
}

/// A subscription and an EntryID.
fn queue_entry<'v>(arguments: Arguments<'v>) -> Result<(&'v str, u64)> {
    let Some(Ok(lsn)) = arguments.at(1).integer().map(u64::try_from) else {
        fail!(AE_INVALID_OPTION, "argument 2 must be an EntryID from the subscription's queue");
    };
    Ok((arguments.name(0)?, lsn))
}

fn delete_entry(context: &mut Context, arguments: Arguments) -> Result<()> {
    if arguments.at(1).integer().is_some() {
        let (name, lsn) = queue_entry(arguments)?;
        context.editor.require(Securable::Object(kind::SUBSCRIPTION, name), Rights::ALTER)?;
        context.editor.site.catalog()?.require_subscription(name)?.require_paused()?;
        return Errand::begin(context.editor.site, &context.connector, name)?.remove(lsn).map(drop);
    }
    let (editor, name) = (&mut context.editor, arguments.name(1)?);
    match entry_kind(arguments.name(0)?)? {
        kind::PUBLICATION => editor.drop_publication(name),
        kind::SUBSCRIPTION => editor.drop_subscription(name),
        _ => {
            let catalog = editor.site.catalog()?;
            match catalog.articles.iter().filter(|article| same_name(&article.name, name)).collect::<Vec<_>>()[..] {
                [] => Err(missing(kind::ARTICLE, name)),
                [only] => editor.drop_article(&only.publication, name),
                _ => {
                    fail!(AE_INVALID_OBJECT_NAME, "several publications have an article \"{name}\"; use sp_DropArticle")
                }
            }
        }
    }
}

fn entry_details(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    execution.require_no_unit("")?;
    let mut context = execution.host.administration()?.context()?;
    if arguments.count() < 4 {
        return object_details(&mut context, arguments);
    }
    system::entry_details(execution, queue_entry(arguments)?, arguments.optional_flag(2)?, arguments.optional_flag(3)?)
}

fn object_details(context: &mut Context, arguments: Arguments) -> Result<Option<ResultSet>> {
    // A name of 200 characters may need 400 UTF-16 units.
    const COLUMNS: &str = "kind,VarChar,12;name,NVarChar,400;parent,NVarChar,400;enabled,Logical;extra,NMemo";
    let kind = Some(arguments.name(0)?).filter(|kind| !kind.is_empty()).map(entry_kind).transpose()?;
    let name = Some(arguments.name(1)?).filter(|name| !name.is_empty());
    let catalog = context.editor.site.catalog()?;
    let mut subscriptions = catalog.subscriptions.clone();
    if kind.is_none_or(|kind| kind == kind::SUBSCRIPTION) {
        // The catalog's own copy of a position trails.
        for state in context.editor.site.status()?.subscriptions {
            subscriptions.iter_mut().filter(|own| own.name == state.name).for_each(|own| own.last_lsn = state.last_lsn);
        }
    }
    let authority = context.editor.site.dictionary()?.authority(&context.editor.user);
    let rows = [
        entry_rows(&catalog.publications, kind, name, &authority),
        entry_rows(&catalog.articles, kind, name, &authority),
        entry_rows(&subscriptions, kind, name, &authority),
    ];
    Ok(Some(ResultSet { layout: Arc::new(Layout::parse(COLUMNS, context.code_page)?), rows: rows.concat() }))
}

fn entry_rows<T: Stored>(
    objects: &[T],
    kind: Option<&str>,
    name: Option<&str>,
    authority: &Authority,
) -> Vec<Vec<Value>> {
    let is_shown = |object: &&T| {
        authority.may_inspect(match T::KIND {
            kind::ARTICLE => Securable::Object(kind::PUBLICATION, object.publication()),
            own => Securable::Object(own, object.name()),
        })
    };
    let is_wanted =
        |object: &&T| kind.is_none_or(|kind| kind == T::KIND) && name.is_none_or(|name| same_name(name, object.name()));
    let row = |object: &T| {
        let mut extra = object.to_json();
        let enabled = extra.remove("enabled") == Some(true.into());
        extra.remove("id");
        extra.remove("sealed");
        extra.remove("removed");
        vec![
            Value::Text(T::KIND.to_uppercase()),
            Value::Text(object.name().to_owned()),
            if object.publication().is_empty() { Value::Null } else { Value::Text(object.publication().to_owned()) },
            Value::Logical(enabled),
            Value::Text(Json::Object(extra).to_string()),
        ]
    };
    objects.iter().filter(is_wanted).filter(is_shown).map(row).collect()
}

/// The vendor's option 2 means every known dictionary, and a connection knows only its own.
fn process_queues(context: &mut Context, arguments: Arguments) -> Result<()> {
    if arguments.count() == 1 && !matches!(arguments.at(0).number()?, 1 | 2) {
        fail!(AE_INVALID_OPTION, "the option is 1 or 2");
    }
    let catalog = context.editor.site.catalog()?;
    if let Some(authority) = context.editor.site.restriction(&context.editor.user)? {
        let mut all = catalog.subscriptions.iter().map(|own| Securable::Object(kind::SUBSCRIPTION, &own.name));
        all.try_for_each(|subscription| authority.require(subscription, Rights::ALTER))?;
    }
    crate::replication::process_queues(context.editor.site, &context.connector).map_err(|error| {
        let stand_in = catalog.subscriptions.iter().find_map(|own| context.editor.error_stand_in(&own.name));
        stand_in.map(|text| Error::new(error.code, text).within("a subscription stopped")).unwrap_or(error)
    })
}

/// The vendor's form reports a failure in its one row. The short form fails.
fn test_connection(context: &mut Context, arguments: Arguments) -> Result<Option<ResultSet>> {
    let (catalog, first) = (context.editor.site.catalog()?, arguments.name(0)?);
    match catalog.subscription(first).filter(|_| arguments.count() == 1) {
        Some(_) => context.editor.require(Securable::Object(kind::SUBSCRIPTION, first), Rights::ALTER)?,
        None => context.editor.require(Securable::New(kind::SUBSCRIPTION), Rights::CREATE)?,
    }
    let connect = |subscription| context.connector.connect(context.editor.site.path(), subscription).map(drop);
    if let Some(subscription) = catalog.subscription(first).filter(|_| arguments.count() == 1) {
        let code_page = context.code_page;
        let row = match connect(subscription) {
            Ok(()) => vec![Value::Integer(0), Value::Null],
            Err(Error { code, message, .. }) => {
                let fits = |c: char| code_page.encode(c.encode_utf8(&mut [0; 4])).is_ok();
                vec![Value::Integer(code.into()), Value::Text(message.replace(|c| !fits(c), "?"))]
            }
        };
        let layout = Arc::new(Layout::parse("ReturnCode,Integer;ErrorMessage,Memo", code_page)?);
        return Ok(Some(ResultSet { layout, rows: vec![row] }));
    }
    let target_uri =
        TargetAddress::in_own_spelling(&*context.editor.os(), first).map_err(|error| match arguments.count() {
            1 => error.within("no subscription has that name"),
            _ => error,
        })?;
    let trial = Subscription::trial(&*context.editor.os(), target_uri, arguments.name(1)?, arguments.text(2)?)?;
    connect(&trial).map(|()| None)
}
