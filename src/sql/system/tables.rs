//! The system tables about the database, its tables, and their columns, indexes and integrity rules.

use super::Content::Listed;
use super::SystemTable;
use super::sheet::{Rows, number, text};
use super::viewer::{Viewer, add, bytes};
use crate::dictionary::{Property, Securable, field_options, kind};
use crate::error::Result;
use crate::sql::properties::Subject;
use crate::sql::script::Execution;
use crate::value::Value;

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        name: "dictionary",
        parent: "",
        order: "",
        columns: "Version_Major,ShortInt;Version_Minor,ShortInt;Default_Table_Path,Character,260;\
            Temp_Table_Path,Character,260;Log_In_Required,Logical;Verify_Access_Rights,Logical;\
            Encrypt_Table_Password,Character,20;Encrypt_New_Table,Logical;Enable_Internet,Logical;\
            Internet_Security_Level,ShortInt;Max_Failed_Attempts,ShortInt;Logins_Disabled,Logical;\
            Logins_Disabled_msg,Memo;Comment,Memo;User_Defined_Prop,Binary;FTS_Delimiters,Memo;\
            FTS_Noise_Words,Memo;FTS_DropChars,Memo;FTS_Conditional_Chars,Memo;Dictionary_Encrypted,Logical;\
            Encrypt_Indexes,Logical;Encrypt_Communication,Logical;Data_Encryption_Type,Integer;\
            Query_Via_Root,Integer",
        content: Listed(database),
    },
    SystemTable {
        name: "tables",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;Table_Relative_Path,Character,260;Table_Type,ShortInt;Table_Auto_Create,Logical;\
            Table_Primary_Key,Character,128;Table_Default_Index,Character,128;Table_Encryption,Logical;\
            Table_Permission_Level,ShortInt;Table_Memo_Block_Size,ShortInt;Table_Validation_Expr,NMemo;\
            Table_Validation_Msg,Memo;Comment,Memo;User_Defined_Prop,Binary;Triggers_Disabled,Logical;\
            Table_Caching,ShortInt;Table_Trans_Free,Logical;Table_WEB_Delta,Logical;\
            Table_Concurrency_Enabled,Logical",
        content: Listed(tables),
    },
    SystemTable {
        name: "columns",
        parent: "tables",
        order: "Parent,Field_Num",
        columns: "Name,Character,200;Parent,Character,200;Field_Num,Integer;Field_Type,ShortInt;Field_Length,Integer;\
            Field_Decimal,ShortInt;Field_Min_Value,NMemo;Field_Max_Value,NMemo;Field_Can_Be_Null,Logical;\
            Field_Default_Value,NMemo;Field_Validation_Msg,Memo;Comment,Memo;User_Defined_Prop,Binary;\
            Field_Options,Integer",
        content: Listed(columns),
    },
    SystemTable {
        name: "indexfiles",
        parent: "tables",
        order: "Name",
        columns: "Name,Character,200;Parent,Character,200;Index_File_Path,Character,260;Index_File_PageSize,Integer",
        content: Listed(index_files),
    },
    SystemTable {
        name: "indexes",
        parent: "tables",
        order: "Name",
        columns: "Name,Character,200;Parent,Character,200;Index_File_Name,Character,200;\
            Index_Expression,Character,510;Index_Condition,Character,510;Index_Options,Integer;\
            Index_Key_Length,Integer;Index_FTS_Min_Length,Integer;Index_FTS_Delimiters,Memo;\
            Index_FTS_Noise,Memo;Index_FTS_Drop_Chars,Memo;Index_FTS_Conditional_Chars,Memo;Comment,Memo;\
            Index_Collation,Character,40",
        content: Listed(indexes),
    },
    SystemTable {
        name: "relations",
        parent: "",
        order: "Name",
        columns: "Name,Character,200;RI_Primary_Table,Character,200;RI_Primary_Index,Character,200;\
            RI_Foreign_Table,Character,200;RI_Foreign_Index,Character,200;RI_UpdateRule,ShortInt;\
            RI_DeleteRule,ShortInt;RI_No_Pkey_Error,Memo;RI_Cascade_Error,Memo",
        content: Listed(relations),
    },
    SystemTable {
        name: "fts",
        parent: "",
        order: "",
        columns: "FTS_Delimiters,Memo;FTS_Noise_Words,Memo;FTS_Drop_Chars,Memo;FTS_Conditional_Chars,Memo",
        // There is no full-text search, and so there are no defaults.
        content: Listed(|_, _| Ok(vec![Vec::new()])),
    },
];

fn database(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    use Property::*;
    let (mut row, inspects) = (Vec::new(), viewer.authority.may_inspect(Securable::Database));
    let columns = [
        (VersionMajor, true),
        (VersionMinor, true),
        (DefaultTableRelativePath, true),
        (TemporaryTableRelativePath, true),
        (LoginRequired, inspects),
        (VerifyAccessRights, inspects),
        (EncryptionPassword, false),
        (EncryptNewTables, inspects),
        (EnableInternet, inspects),
        (InternetSecurityLevel, inspects),
        (MaxFailedAttempts, inspects),
        (LoginsDisabled, inspects),
        (LoginsDisabledMessage, inspects),
        (Comment, true),
        (UserDefined, true),
        (SearchDelimiters, true),
        (SearchNoise, true),
        (SearchDropCharacters, true),
        (SearchConditionalCharacters, true),
        (Encrypted, inspects),
        (EncryptIndexes, inspects),
        (EncryptCommunication, inspects),
        (EncryptionType, inspects),
        (QueryViaRoot, inspects),
    ];
    add(&mut row, execution, &Subject::Database, &columns);
    Ok(vec![row])
}

fn tables(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    use Property::*;
    let rows = viewer.objects(kind::TABLE).map(|table| {
        execution.require_time()?;
        let (name, mut row) = (&table.name, vec![text(&table.name)]);
        let (inspects, writes) = (viewer.inspects(kind::TABLE, name), viewer.sees_rules(name, Securable::table(name)));
        let columns = [
            (RelativePath, true),
            (TableType, true),
            (AutoCreate, inspects),
            (PrimaryKey, true),
            (DefaultIndex, true),
            (Encrypted, true),
            (PermissionLevel, inspects),
            (MemoBlockSize, inspects),
            (ValidationExpression, writes),
            (ValidationMessage, writes),
            (Comment, true),
            (UserDefined, true),
            (TriggersDisabled, inspects),
            (Caching, inspects),
            (TransactionFree, inspects),
            (WebDelta, inspects),
            (Concurrency, inspects),
        ];
        add(&mut row, execution, &Subject::Table(name.clone()), &columns);
        Ok(row)
    });
    rows.collect()
}

fn columns(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let (mut rows, dictionary) = (Rows::new(), &viewer.dictionary);
    viewer.each_table(execution, &mut |table| {
        let name = &*table.name;
        for (position, field) in (1..).zip(&table.layout.fields).filter(|(_, it)| viewer.sees_column(name, &it.name)) {
            let rule = dictionary.field_rule(name, &field.name);
            let mut rules = [
                text(&rule.minimum),
                text(&rule.maximum),
                Value::Logical(!rule.is_required),
                text(&rule.default),
                text(&rule.message),
            ];
            if !viewer.sees_rules(name, Securable::Column(name, &field.name)) {
                rules.fill(Value::Null);
            }
            let mut row = vec![text(&field.name), text(name), number(position), number(field.kind.code())];
            row.extend([number(field.declared_length()), number(field.decimals)]);
            row.extend(rules);
            row.push(text(&dictionary.field_comment(name, &field.name)));
            row.extend([bytes(dictionary.field_user_defined(name, &field.name)), number(field_options(field))]);
            rows.push(row);
        }
        Ok(())
    })?;
    Ok(rows)
}

fn file_name(path: &std::path::Path) -> Value {
    text(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn index_files(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let mut rows = Rows::new();
    viewer.each_table(execution, &mut |mut table| {
        table.orders.dedup_by(|one, other| one.path == other.path);
        rows.extend(table.orders.iter().map(|order| {
            vec![
                file_name(&order.path),
                text(&table.name),
                text(&order.path.to_string_lossy()),
                number(order.page_size),
            ]
        }));
        Ok(())
    })?;
    Ok(rows)
}

fn indexes(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let mut rows = Rows::new();
    viewer.each_table(execution, &mut |table| {
        for order in &table.orders {
            let own = &order.definition;
            let mut row = vec![text(&own.tag), text(&table.name), file_name(&order.path)];
            if viewer.inspects(kind::TABLE, &table.name) {
                row.extend([
                    text(&own.expression),
                    text(&own.condition),
                    number(order.option_bits(table.layout.format)),
                ]);
            }
            row.resize(6, Value::Null);
            row.push(number(order.key_length));
            row.resize(12, Value::Null);
            row.push(text(&viewer.dictionary.index_comment(&table.name, &own.tag)));
            rows.push(row);
        }
        Ok(())
    })?;
    Ok(rows)
}

fn relations(_: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let rows = viewer.relations().into_iter().map(|rule| {
        let mut row: Vec<_> =
            [&rule.name, &rule.parent, &rule.parent_tag, &rule.child, &rule.child_tag].map(|it| text(it)).into();
        row.extend([number(rule.on_update as u16), number(rule.on_delete as u16)]);
        row.extend([text(&rule.no_parent_message), text(&rule.cascade_message)]);
        row
    });
    Ok(rows.collect())
}
