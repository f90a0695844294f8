//! The system tables about views, routines, triggers, links and the objects of replication.

use super::Content::Listed;
use super::SystemTable;
use super::sheet::{Rows, text};
use super::signatures::closed;
use super::viewer::{Viewer, add};
use crate::dictionary::{Property, kind};
use crate::error::Result;
use crate::sql::properties::Subject;
use crate::sql::script::Execution;
use crate::value::Value;

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        name: "views",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;View_Stmt_Len,ShortInt;View_Stmt,Memo;Comment,Memo",
        content: Listed(views),
    },
    SystemTable {
        name: "storedprocedures",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;Proc_Input,Memo;Proc_Output,Memo;Proc_DLL_Name,Character,260;\
            Proc_DLL_Function_Name,Character,200;Comment,Memo;Proc_Invoke_Option,Integer;SQL_Script,NMemo",
        content: Listed(storedprocedures),
    },
    SystemTable {
        name: "functions",
        parent: "packages",
        order: "Name",
        columns: "Name,CICharacter,200;Package,CICharacter,200;Return Type,CICharacter,20;Input Parameters,Memo;\
            Implementation,NMemo;Comment,Memo;User_Defined_Prop,Binary",
        content: Listed(functions),
    },
    SystemTable {
        name: "packages",
        parent: "",
        order: "Name",
        columns: "Name,CICharacter,200;Options,Integer;Comment,Memo;User_Defined_Prop,Binary",
        content: Listed(packages),
    },
    SystemTable {
        name: "triggers",
        parent: "tables",
        order: "Name",
        columns: "Name,Character,200;Trig_TableName,Character,200;Trig_Event_Type,Integer;Trig_Trigger_Type,Integer;\
            Trig_Container_Type,Integer;Trig_Container,Memo;Trig_Function_Name,Character,260;\
            Trig_Priority,Integer;Trig_Options,Integer;Comment,Memo",
        content: Listed(triggers),
    },
    SystemTable {
        name: "links",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;Link_Path,Character,260;Link_Options,Integer;Link_UserName,Character,200",
        content: Listed(links),
    },
    SystemTable {
        name: "publications",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;Comment,Memo;Options,Integer;User_Defined_Prop,Binary",
        content: Listed(publications),
    },
    SystemTable {
        name: "publicationarticles",
        parent: "publications",
        order: "Name",
        columns: "Name,Character,200;Parent,Character,200;Ident_Columns,Memo;Filter,NMemo;Include_Columns,Memo;\
            Exclude_Columns,Memo;Update_Merge,Logical;Insert_Merge,Logical",
        content: Listed(publicationarticles),
    },
    SystemTable {
        name: "subscriptions",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;Publication,Character,200;Target,Character,260;Target_UserName,Character,200;\
            Replication_Queue,Character,260;Forward,Logical;Enabled,Logical;Comment,Memo;Options,Integer;\
            User_Defined_Prop,Binary;Paused,Logical;TCP/IP,Logical;UDP/IP,Logical;IPX,Logical",
        content: Listed(subscriptions),
    },
];

/// Who is shown a column.
#[derive(Clone, Copy, PartialEq)]
enum Shown {
    ToAll,
    /// To those who may alter the object.
    ToOwners,
}

use Property::*;
use Shown::{ToAll, ToOwners};

fn cells(execution: &mut Execution, subject: &Subject, inspects: bool, columns: &[(Property, Shown)]) -> Vec<Value> {
    let columns: Vec<_> = columns.iter().map(|(property, shown)| (*property, inspects || *shown == ToAll)).collect();
    let mut cells = Vec::new();
    add(&mut cells, execution, subject, &columns);
    cells
}

/// A row for each object of the kind: its name, and then `columns`.
fn named(
    execution: &mut Execution,
    viewer: &Viewer,
    (kind, subject): (&str, fn(String) -> Subject),
    columns: &[(Property, Shown)],
) -> Result<Rows> {
    let rows = viewer.objects(kind).map(|object| {
        let cells = cells(execution, &subject(object.name.clone()), viewer.inspects(kind, &object.name), columns);
        execution.require_time().map(|()| [vec![text(&object.name)], cells].concat())
    });
    rows.collect()
}

fn views(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let columns = [(StatementLength, ToOwners), (Statement, ToOwners), (Comment, ToAll)];
    named(execution, viewer, (kind::VIEW, |name| Subject::Routine { kind: kind::VIEW.into(), name }), &columns)
}

fn storedprocedures(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let columns = [
        (Input, ToAll),
        (Output, ToAll),
        (Library, ToOwners),
        (Function, ToOwners),
        (Comment, ToAll),
        (InvokeOption, ToOwners),
        (Script, ToOwners),
    ];
    named(
        execution,
        viewer,
        (kind::PROCEDURE, |name| Subject::Routine { kind: kind::PROCEDURE.into(), name }),
        &columns,
    )
}

/// The C interface has no properties of functions.
fn functions(_: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let rows = viewer.objects(kind::FUNCTION).map(|function| {
        let (package, name) = function.name.split_once('.').unwrap_or(("", &function.name));
        let body = if viewer.inspects(kind::FUNCTION, &function.name) { function.text("body") } else { String::new() };
        [name, package, &function.text("return"), &function.text("input"), &body, &function.text("comment")]
            .map(text)
            .into()
    });
    Ok(rows.collect())
}

fn packages(_: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    Ok(viewer.objects(kind::PACKAGE).map(|it| vec![text(&it.name), Value::Null, text(&it.text("comment"))]).collect())
}

fn triggers(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let columns = [TableName, Event, Timing, ContainerType, Container, Function, Priority, Options, Comment];
    let all = viewer.dictionary.objects_of(kind::TRIGGER);
    let rows = all.filter(|trigger| viewer.inspects(kind::TABLE, &trigger.text("table"))).map(|trigger| {
        let mut row = vec![text(&trigger.text("name"))];
        add(&mut row, execution, &Subject::Trigger(trigger.name.clone()), &columns.map(|property| (property, true)));
        row
    });
    Ok(rows.collect())
}

fn links(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    named(execution, viewer, (kind::LINK, Subject::Link), &[(Path, ToOwners), (Options, ToOwners), (User, ToOwners)])
}

fn publications(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let columns = [(Comment, ToAll), (Options, ToOwners), (UserDefined, ToAll)];
    named(execution, viewer, (kind::PUBLICATION, Subject::Publication), &columns)
}

fn publicationarticles(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let catalog = execution.editor()?.site.catalog()?;
    let rows =
        catalog.articles.iter().filter(|it| viewer.inspects(kind::PUBLICATION, &it.publication)).map(|article| {
            let list = |names: &[String]| closed(&names.join(";"));
            vec![
                text(&article.name),
                text(&article.publication),
                list(&article.identity),
                text(&article.filter),
                list(&article.include_columns),
                list(&article.exclude_columns),
                Value::Logical(article.update_merge),
                Value::Logical(article.insert_merge),
            ]
        });
    Ok(rows.collect())
}

fn subscriptions(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let columns = [
        (Publication, ToOwners),
        (Target, ToOwners),
        (User, ToOwners),
        (RelativeQueue, ToOwners),
        (Forward, ToOwners),
        (Enabled, ToOwners),
        (Comment, ToAll),
        (Options, ToOwners),
        (UserDefined, ToAll),
        (Paused, ToOwners),
        (Tcp, ToOwners),
        (Udp, ToOwners),
        (Ipx, ToOwners),
    ];
    named(execution, viewer, (kind::SUBSCRIPTION, Subject::Subscription), &columns)
}
